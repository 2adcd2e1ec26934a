"""What GitHub holds. Setting an attribute changes it quietly, without moving `updated_at`."""

import re
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import NamedTuple

from daybook.sandbox.wire import Json

WEB = "https://github.example"
CODE = re.compile(r"(?<![`\\])(`+)(?!`).+?(?<!`)\1(?!`)", re.DOTALL)
HIDDEN = re.compile(r"<!--.*?-->", re.DOTALL)


def iso(at: float | None) -> str | None:
    return None if at is None else datetime.fromtimestamp(int(at), UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


@dataclass(eq=False)
class Repository:
    """`is_hidden` takes it from the token's sight, and `hides_checks` only its checks."""

    id: int
    full_name: str
    is_private: bool = True
    is_archived: bool = False
    is_hidden: bool = False
    hides_checks: bool = False
    permission: str = "WRITE"
    issues: dict[int, Issue] = field(default_factory=dict, repr=False)

    @property
    def node_id(self) -> str:
        return f"R_{self.id}"

    @property
    def owner(self) -> str:
        return self.full_name.partition("/")[0]

    @property
    def name(self) -> str:
        return self.full_name.partition("/")[2]

    @property
    def url(self) -> str:
        return f"{WEB}/{self.full_name}"


@dataclass(eq=False, kw_only=True)
class Issue:
    """A login that ends in "[bot]" is an app's, and None is a deleted account."""

    repository: Repository
    number: int
    title: str
    author: str | None
    created_at: int
    updated_at: int
    closed_at: int | None = None
    state: str = "OPEN"
    locked: bool = False
    labels: list[str] = field(default_factory=list)
    comments: list[Comment] = field(default_factory=list, repr=False)

    @property
    def node_id(self) -> str:
        return f"I_{self.repository.id}_{self.number}"

    @property
    def url(self) -> str:
        return f"{self.repository.url}/issues/{self.number}"


class Run(NamedTuple):
    """One run of a check."""

    name: str
    conclusion: str | None
    is_required: bool = True


@dataclass(eq=False, kw_only=True)
class PullRequest(Issue):
    """A reviewer is a login, a team as "owner/slug", or None for a team that the token cannot see."""

    committed_at: int
    pushes: int = 0
    is_draft: bool = False
    additions: int = 10
    deletions: int = 2
    checks: str | None = None
    runs: list[Run] = field(default_factory=list)  # oldest first; without any, `checks` is that of one required check
    base: str = "main"
    is_queued: bool = False
    merges_itself: bool = False
    mergeable: str = "UNKNOWN"
    requires_review: bool = False
    reviewers: list[str | None] = field(default_factory=list)
    reviews: list[Json] = field(default_factory=list)
    events: list[Json] = field(default_factory=list)

    @property
    def node_id(self) -> str:
        return f"PR_{self.repository.id}_{self.number}"

    @property
    def url(self) -> str:
        return f"{self.repository.url}/pull/{self.number}"

    @property
    def head(self) -> str:
        return f"topic-{self.number}"

    @property
    def all_runs(self) -> list[Run]:
        return self.runs or [Run("tests", {"PENDING": None, "ERROR": "FAILURE"}.get(self.checks or "", self.checks))]

    @property
    def merge_state(self) -> str:
        if self.mergeable != "MERGEABLE":
            return "DIRTY" if self.mergeable == "CONFLICTING" else "UNKNOWN"
        not_green = [run for run in {run.name: run for run in self.all_runs}.values() if run.conclusion != "SUCCESS"]
        if any(run.is_required for run in not_green) or self.decision not in (None, "APPROVED"):
            return "BLOCKED"
        return "UNSTABLE" if not_green else "CLEAN"

    @property
    def opinions(self) -> list[Json]:
        """Each reviewer's last verdict. A mere comment does not replace one."""
        return list({review["by"]: review for review in self.reviews if review["state"] != "COMMENTED"}.values())

    @property
    def decision(self) -> str | None:
        if not self.requires_review:
            return None
        states = {review["state"] for review in self.opinions}
        return next((state for state in ("CHANGES_REQUESTED", "APPROVED") if state in states), "REVIEW_REQUIRED")


@dataclass(eq=False)
class Comment:
    id: int
    issue: Issue = field(repr=False)
    author: str | None
    body: str
    at: int
    lagging_until: float = 0

    @property
    def node_id(self) -> str:
        return f"IC_{self.id}"

    @property
    def url(self) -> str:
        return f"{self.issue.url}#issuecomment-{self.id}"

    @property
    def words(self) -> str:
        return HIDDEN.sub("", self.body).strip()

    @property
    def pings(self) -> bool:
        """Whether it mentions someone, or links an issue by number, outside code spans."""
        return bool(re.search(r"(?<![\w&/])(?:@\w|#\d)", CODE.sub(" ", self.words)))
