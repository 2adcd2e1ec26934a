"""Pages of a list, found by id: nothing is counted, the last page is as quick as the first, and new rows shift none."""

from collections.abc import Iterable
from dataclasses import dataclass

from django.db.models import Case, Model, Q, QuerySet, Subquery, When
from django.http import HttpRequest

SIZE = 50
MANY = 2000  # past so many rows, a filter is quicker without its index
FEW = 15_000  # up to so many rows are quick to fetch and sort, wherever they lie in their table


@dataclass(frozen=True)
class Page[M: Model]:
    """Draw its links with `{% include "parts/pagination.html" %}`."""

    rows: list[M]
    newest_first: bool
    previous_url: str
    next_url: str


def paged[M: Model](
    request: HttpRequest,
    rows: QuerySet[M],
    *,
    size: int = SIZE,
    newest_first: bool = True,
    by: str = "",
    is_short: bool = False,
) -> Page[M]:
    """In the order of their ids, or of the field `by` and then their ids. `is_short` is the answer of `are_few`."""
    after, before = (max(ids(request.GET.getlist(name)), default=0) for name in ("after", "before"))
    mark, descends = before or after, newest_first != bool(before)
    rows = onward(rows, mark, descends, by)
    found = list((sorted_apart(rows) if is_short else rows)[: size + 1])
    if not found:
        return Page([], newest_first, _url(request) if mark else "", "")
    has_more, found = len(found) > size, found[:size]
    if before:
        found.reverse()
    has_previous, has_next = (has_more, True) if before else (bool(after), has_more)
    previous_url = _url(request, before=found[0].pk) if has_previous else ""
    return Page(found, newest_first, previous_url, _url(request, after=found[-1].pk) if has_next else "")


def onward[M: Model](rows: QuerySet[M], mark: int, descends: bool, by: str = "") -> QuerySet[M]:
    """In order, beginning after the row with this id, if any."""
    sign, past = ("-", "lt") if descends else ("", "gt")
    rows, is_past = rows.order_by(*(sign + field for field in (by, "pk") if field)), Q(**{f"pk__{past}": mark})
    if mark and by:
        marked = Subquery(rows.model._base_manager.filter(pk=mark).values(by))
        return rows.filter(Q(**{f"{by}__{past}": marked}) | is_past, **{f"{by}__{past}e": marked})
    return rows.filter(is_past) if mark else rows


def ids(texts: Iterable[str]) -> list[int]:
    """Those of the texts that could be a row's id."""
    return [int(text) for text in texts if text.isdecimal() and len(text) < 19]


def _url(request: HttpRequest, **mark: int) -> str:
    query = request.GET.copy()
    for name in ("after", "before"):
        query.pop(name, None)
    query.update({name: str(pk) for name, pk in mark.items()})
    return f"{request.path}?{query.urlencode()}"


def are_many[M: Model](rows: QuerySet[M]) -> bool:
    return rows[MANY:].exists()


def are_few[M: Model](rows: QuerySet[M]) -> bool:
    return not rows.order_by()[FEW:].exists()


def sorted_apart[M: Model](rows: QuerySet[M]) -> QuerySet[M]:
    """For few rows. To spare a sort, PostgreSQL would walk its index of ids past a million other rows to find them."""
    return rows.order_by(unindexed(Q(pk__gt=0)), *rows.query.order_by)


def narrowed[M: Model](rows: QuerySet[M], condition: Q) -> QuerySet[M]:
    """What is rare is looked up by its index. What is common soon turns up among the rows as they come."""
    found = rows.filter(condition)
    return rows.filter(unindexed(condition)) if are_many(found) else found


def unindexed(condition: Q) -> Case:
    """For a filter that many rows pass: by its index, SQLite would fetch and sort them all to find one page."""
    return Case(When(condition, then=True), default=False)
