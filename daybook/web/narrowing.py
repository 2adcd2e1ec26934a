"""Filtering a long list so that its first page is found quickly, whether few rows pass or many."""

from typing import TypeVar

from django.db.models import Case, Model, Q, QuerySet, When

M = TypeVar("M", bound=Model)

MANY = 2000


def are_many(rows: QuerySet[M]) -> bool:
    return rows[MANY:].exists()


def narrowed(rows: QuerySet[M], condition: Q) -> QuerySet[M]:
    """What is rare is looked up by its index. What is common soon turns up among the rows as they come."""
    found = rows.filter(condition)
    return rows.filter(unindexed(condition)) if are_many(found) else found


def unindexed(condition: Q) -> Case:
    """For a filter that many rows pass: by its index, SQLite would fetch and sort them all to find one page."""
    return Case(When(condition, then=True), default=False)
