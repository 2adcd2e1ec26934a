"""Whose turn a pull request is, and since when: from what GitHub says now and what was stored before."""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from briefs.connectors.github.answers import Json
from briefs.connectors.github.pulls import UNNAMED_TEAM, Checks, Pull, Turn

_CHECKS = {"PENDING": Checks.RUNNING, "EXPECTED": Checks.RUNNING, "FAILURE": Checks.FAILING, "ERROR": Checks.FAILING}


@dataclass
class Look:
    """One pull request, at one read."""

    node: Json
    earlier: Pull | None
    last_read: int
    now: int
    hides_checks: bool
    is_archived: bool

    def pull(self) -> Pull:
        node, author = self.node, self.node["author"] or {}
        turn, dated, reviewers = self._turn()
        before = self.earlier if self.earlier and self.earlier.turn is turn else None
        # A request to someone who was pending at the last read means that they reviewed in between.
        reviewers = {
            name: max(before.reviewers[name], at) if before and name in before.reviewers else self._began(at)
            for name, at in reviewers.items()
        }
        if reviewers:
            since = min(reviewers.values())
        elif turn is Turn.MERGED:
            since = dated
        else:
            since = before.since if before else self._began(dated)
        return Pull(
            node["number"],
            seconds(node["updatedAt"]),
            turn,
            since,
            reviewers,
            author.get("login", ""),
            author.get("__typename") == "Bot",
            sorted(label["name"] for label in self._list("labels")),
            node.get("additions", 0),
            node.get("deletions", 0),
            self._checks,
            self.is_archived,
        )

    def _turn(self) -> tuple[Turn, int, dict[str, int]]:
        """The first rule that fits, the time that GitHub gives for its cause, and any reviewers whose turn it is."""
        node, updated = self.node, seconds(self.node["updatedAt"])
        if node["state"] == "MERGED":
            return Turn.MERGED, seconds(node["mergedAt"] or node["updatedAt"]), {}
        if node["state"] != "OPEN":
            return Turn.CLOSED, updated, {}
        if node["isDraft"]:
            return Turn.DRAFT, updated, {}

        people, teams = self._pending("User", "Mannequin"), self._pending("Team")
        objections, approvals = self._opinions("CHANGES_REQUESTED"), self._opinions("APPROVED")
        was, is_running = self.earlier and self.earlier.turn, self._checks is Checks.RUNNING
        if objections:
            objector = max(objections, key=objections.__getitem__)
            if objector not in people and all(at <= objections[objector] for at in (people | teams).values()):
                return Turn.CHANGES, objections[objector], {}
        if self._checks is Checks.FAILING or (is_running and was is Turn.FAILING):
            return Turn.FAILING, updated, {}
        if node["mergeable"] == "CONFLICTING" or (node["mergeable"] == "UNKNOWN" and was is Turn.CONFLICT):
            return Turn.CONFLICT, updated, {}
        if node["reviewDecision"] == "APPROVED" or (not node["reviewDecision"] and approvals and not objections):
            turn = Turn.NOBODY if is_running and was is not Turn.READY else Turn.READY
            return turn, max(approvals.values(), default=updated), {}
        if people or teams:
            return Turn.REVIEW if people else Turn.TEAM_REVIEW, updated, people or teams
        return Turn.UNASKED, self._opened, {}

    def _began(self, dated: int) -> int:
        """A cause older than the last read did not make it this turn then, so something undated has done so since."""
        dated = max(dated, self._opened)
        return min(dated, self.now) if not self.earlier or dated >= self.last_read else self.now

    @cached_property
    def _checks(self) -> Checks:
        if self.hides_checks:
            return Checks.UNKNOWN
        return _CHECKS.get((self.node.get("statusCheckRollup") or {}).get("state", ""), Checks.FINE)

    @cached_property
    def _opened(self) -> int:
        """For review: the time spent as a draft does not count."""
        readied = [event for event in self._list("timelineItems") if event["__typename"] == "ReadyForReviewEvent"]
        return max(seconds(each["createdAt"]) for each in [self.node, *readied])

    def _pending(self, *kinds: str) -> dict[str, int]:
        """Each with the time of its latest request. A pending bot is nobody's turn."""
        asked = {
            _reviewer(event): seconds(event["createdAt"])
            for event in self._list("timelineItems")
            if event["__typename"] == "ReviewRequestedEvent"
        }
        pending = map(_reviewer, self._list("reviewRequests"))
        created = seconds(self.node["createdAt"])
        return {name: asked.get((kind, name), created) for kind, name in pending if kind in kinds}

    def _opinions(self, state: str) -> dict[str, int]:
        latest = {(each["author"] or {}).get("login", ""): each for each in self._list("latestOpinionatedReviews")}
        return {
            login: seconds(review["submittedAt"] or self.node["updatedAt"])
            for login, review in latest.items()
            if review["state"] == state
        }

    def _list(self, connection: str) -> list[Json]:
        return [node for node in (self.node.get(connection) or {}).get("nodes") or () if node]


def _reviewer(request: Json) -> tuple[str, str]:
    """Its kind and name."""
    who = request["requestedReviewer"] or {}
    return (who["__typename"], who["login"]) if "login" in who else ("Team", who.get("combinedSlug") or UNNAMED_TEAM)


def seconds(timestamp: str) -> int:
    return int(datetime.fromisoformat(timestamp).timestamp())
