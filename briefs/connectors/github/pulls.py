"""A pull request as it is stored. Times are seconds since the epoch, by GitHub's clock."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from enum import StrEnum
from typing import Any, Self

from ledger.items import State

UNNAMED_TEAM = "a team"  # one that the token cannot see


class Turn(StrEnum):
    CHANGES = "changes_requested"
    FAILING = "checks_failing"
    CONFLICT = "conflict"
    COMMENTED = "commented"
    READY = "ready"
    STACKED = "stacked"  # never stored: it depends on other pull requests, so the rules find it
    MERGING = "merging"
    NOBODY = "awaiting_checks"
    REVIEW = "review"
    TEAM_REVIEW = "team_review"
    UNASKED = "needs_reviewer"
    DRAFT = "draft"
    MERGED = "merged"
    CLOSED = "closed"
    DELETED = "deleted"


BROKEN = (Turn.CHANGES, Turn.FAILING, Turn.CONFLICT)
AUTHORS = (*BROKEN, Turn.COMMENTED, Turn.READY, Turn.UNASKED)
ENDED = (Turn.MERGED, Turn.CLOSED, Turn.DELETED)


class Checks(StrEnum):
    FINE = "fine"  # passed, or there are none
    RUNNING = "running"
    FAILING = "failing"
    OPTIONAL_FAILED = "optional_failed"
    UNKNOWN = "unknown"  # the token cannot see them


@dataclass(frozen=True)
class Pull:
    """An item's `data`. The title is its `text`, which can be erased."""

    number: int
    updated: int
    turn: Turn
    since: int  # when the turn began
    reviewers: dict[str, int] = field(default_factory=dict)  # those of `asked` whom the turn is named after
    author: str = ""  # empty for a deleted account
    is_bot: bool = False
    labels: list[str] = field(default_factory=list)
    additions: int = 0
    deletions: int = 0
    checks: Checks = Checks.FINE
    is_archived: bool = False
    asked: dict[str, int] = field(default_factory=dict)  # every person and team whose review is pending, and since when
    is_reviewed: bool = False  # by a person
    base: str = ""  # the branch that it merges into; empty as release 0.1.0 stored it
    head: str = ""  # its own branch, unless that is in a fork

    @classmethod
    def load(cls, data: dict[str, Any]) -> Self:
        enums: dict[str, Any] = {"turn": Turn(data["turn"]), "checks": Checks(data["checks"])}
        return cls(**{"asked": data["reviewers"]} | data | enums)

    def as_state(self, remote_id: str, title: str) -> State:
        return State(remote_id, moment(self.updated), title, vars(self), is_open=self.turn not in ENDED)


def moment(seconds: int) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)
