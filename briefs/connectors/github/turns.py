"""Whose turn a pull request is, and since when: from what GitHub says now and what was stored before."""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from briefs.connectors.github import checks
from briefs.connectors.github.answers import Json
from briefs.connectors.github.pulls import ENDED, UNNAMED_TEAM, Checks, Pull, Turn


@dataclass
class Look:
    """One pull request, at one read."""

    node: Json
    earlier: Pull | None
    last_read: int
    now: int
    hides_checks: bool
    is_archived: bool
    red_means: Checks | None  # what a closer look at its red checks found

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
            _login(node),
            author.get("__typename") == "Bot",
            sorted(label["name"] for label in self._list("labels")),
            node.get("additions", 0),
            node.get("deletions", 0),
            self._checks,
            self.is_archived,
            self._asked if turn not in (Turn.DRAFT, *ENDED) else {},
            bool(self._comments or self._opinions("APPROVED") or self._opinions("CHANGES_REQUESTED")),
            node.get("baseRefName", ""),
            "" if node.get("isCrossRepository") else node.get("headRefName", ""),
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
        objections, approvals = self._opinions("CHANGES_REQUESTED", bots_too=True), self._opinions("APPROVED")
        was, is_running = self.earlier and self.earlier.turn, self._checks is Checks.RUNNING
        if at := _unanswered(objections, people | teams):
            return Turn.CHANGES, at, {}
        if self._checks is Checks.FAILING or (is_running and was is Turn.FAILING):
            return Turn.FAILING, updated, {}
        if node["mergeable"] == "CONFLICTING" or (node["mergeable"] == "UNKNOWN" and was is Turn.CONFLICT):
            return Turn.CONFLICT, updated, {}
        is_approved = bool(approvals) and node["reviewDecision"] in ("APPROVED", None) and not objections
        if node["reviewDecision"] == "APPROVED":  # GitHub counts a bot's approval too
            is_approved = bool(approvals or not self._opinions("APPROVED", bots_too=True))
        if node["isInMergeQueue"] or (is_approved and node["autoMergeRequest"]):
            return Turn.MERGING, updated, {}
        if is_approved:
            turn = Turn.NOBODY if is_running and was is not Turn.READY else Turn.READY
            return turn, max(approvals.values(), default=updated), {}
        if (at := _unanswered(self._comments, people | teams)) and not ((people or teams) and self._replied_at > at):
            return Turn.COMMENTED, at, {}
        if people or teams:
            return Turn.REVIEW if people else Turn.TEAM_REVIEW, updated, people or teams
        return Turn.UNASKED, self._opened, {}

    def _began(self, dated: int) -> int:
        """When the turn began. If its cause is older than the last read, something undated began it since."""
        dated = max(dated, self._opened)
        has_same_rules = self.earlier and self.earlier.base  # other rules may have named another turn for that cause
        return min(dated, self.now) if not has_same_rules or dated >= self.last_read else self.now

    @cached_property
    def _asked(self) -> dict[str, int]:
        before = self.earlier.asked if self.earlier else {}
        pending = self._pending("User", "Mannequin", "Team")
        return {name: min(max(at, self._opened, before.get(name, 0)), self.now) for name, at in pending.items()}

    @cached_property
    def _checks(self) -> Checks:
        if self.hides_checks:
            return Checks.UNKNOWN
        if (overall := checks.overall(self.node)) is not Checks.FAILING:
            return overall
        was_optional = self.earlier and self.earlier.checks is Checks.OPTIONAL_FAILED
        return self.red_means or (Checks.OPTIONAL_FAILED if was_optional else overall)

    @cached_property
    def _opened(self) -> int:
        """When it was opened for review. The time spent as a draft does not count."""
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

    def _opinions(self, state: str, *, bots_too: bool = False) -> dict[str, int]:
        return self._reviews("latestOpinionatedReviews", state, bots_too=bots_too)

    @cached_property
    def _comments(self) -> dict[str, int]:
        """Reviews with no verdict, by anyone but the author."""
        return {name: at for name, at in self._reviews("reviews", "COMMENTED").items() if name != _login(self.node)}

    @property
    def _replied_at(self) -> int:
        """GitHub records the author's reply to a review comment as a review."""
        return self._reviews("reviews", "COMMENTED").get(_login(self.node), 0)

    def _reviews(self, connection: str, state: str, *, bots_too: bool = False) -> dict[str, int]:
        """By login, the time of each one's latest review, where it has this state."""
        latest = {_login(review): review for review in self._list(connection)}
        return {
            login: seconds(review["submittedAt"] or self.node["updatedAt"])
            for login, review in latest.items()
            if review["state"] == state and (bots_too or (review["author"] or {}).get("__typename") != "Bot")
        }

    def _list(self, connection: str) -> list[Json]:
        return [node for node in (self.node.get(connection) or {}).get("nodes") or () if node]


def _unanswered(reviews: dict[str, int], pending: dict[str, int]) -> int:
    """The time of the latest of these reviews, or 0 if a review has been asked for since."""
    if not reviews:
        return 0
    last = max(reviews, key=reviews.__getitem__)
    return reviews[last] if last not in pending and all(at <= reviews[last] for at in pending.values()) else 0


def _login(written: Json) -> str:
    return str((written["author"] or {}).get("login", ""))


def _reviewer(request: Json) -> tuple[str, str]:
    """Its kind and name."""
    who = request["requestedReviewer"] or {}
    return (who["__typename"], who["login"]) if "login" in who else ("Team", who.get("combinedSlug") or UNNAMED_TEAM)


def seconds(timestamp: str) -> int:
    return int(datetime.fromisoformat(timestamp).timestamp())
