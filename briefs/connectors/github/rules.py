"""Which pull requests earn a line. Whose turn each is was worked out when it was read."""

import re
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import cached_property
from typing import Annotated, Any

from briefs.compose.sections import Section
from briefs.config import values
from briefs.connectors.github.pulls import AUTHORS, BROKEN, Pull, Turn, moment
from briefs.rules import HOURS, Mutes, Reader
from briefs.verdicts import Candidate, Carry, Earned, Occasion, Skipped
from ledger.models import Bookmark, Item

NARROWING = ("labels", "authors", "review_requests")  # the options that narrow a source
IDLE_AFTER = timedelta(days=20)
IDLE = Skipped(f"it has been idle for {IDLE_AFTER.days} days, so it is only counted")
BUMP = Skipped("it is a routine dependency update, so it is only counted")
# A pull request from one of these branches is a release, and those that merge into the branch are not stacked on it.
TRUNKS = frozenset({"main", "master", "trunk", "develop", "development", "dev", "staging"})
_UPDATER = re.compile(r"dependabot|renovate|depfu|pyup|scala-steward|pre-commit-ci|snyk", re.I)
_UPDATE = re.compile(r"\w+\(deps(-dev)?\)|(\w+: )?(bump .+ (to|group)\b|update dependency )", re.I)
_SECURITY = re.compile(r"\[security\]|\bsecurity (fix|update|upgrade|patch)|vulnerab|\b(CVE|GHSA)-\w", re.I)

REASONS = {
    Turn.CHANGES: "changes were requested",
    Turn.FAILING: "its checks are failing",
    Turn.CONFLICT: "it has a conflict",
    Turn.COMMENTED: "its author has review comments to answer",
    Turn.READY: "it is ready to merge",
    Turn.STACKED: "it is approved, but is stacked on an open pull request",
    Turn.MERGING: "it is in the merge queue, or set to merge itself",
    Turn.NOBODY: "it is approved, and its checks are running",
    Turn.REVIEW: "it waits for a review",
    Turn.TEAM_REVIEW: "it waits for a team's review",
    Turn.UNASKED: "it needs a reviewer",
    Turn.DRAFT: "it is a draft",
    Turn.MERGED: "it was merged",
    Turn.CLOSED: "it was closed",
    Turn.DELETED: "it was deleted",
}
# Where a team sees each turn, and after how many working days.
_FOR_A_TEAM = {Turn.UNASKED: (Section.NEEDS_REVIEWER, 1), Turn.READY: (Section.READY, 1)}
_STUCK = (Section.STUCK, 3)
_NOBODYS = (Turn.NOBODY, Turn.STACKED, Turn.MERGING)


def _reviewer(raw: object) -> str:
    return values.github_team(raw) if "/" in values.text(raw) else values.login(raw)


@dataclass(frozen=True)
class SourceOptions:
    mute: Mutes = ()
    wait_hours: Annotated[int | None, HOURS] = None
    labels: tuple[values.Label, ...] = ()
    authors: tuple[values.Login, ...] = ()
    review_requests: tuple[Annotated[str, _reviewer], ...] = ()


@dataclass
class Judging:
    """One repository, for one brief."""

    bookmark: Bookmark
    occasion: Occasion

    def verdict(self, item: Candidate) -> Earned | Skipped:
        pull, occasion, wants_all = Pull.load(item.data), self.occasion, self.bookmark.follow.include == "all"
        if reason := _why_left_out(pull, item.text, occasion):
            return Skipped(reason)
        is_bump = is_update(pull, item.text) and not is_security_fix(pull, item.text)
        if pull.turn is Turn.MERGED and wants_all and not is_bump and moment(pull.since) >= self.bookmark.start:
            return replace(_line(item, pull, Section.ACTIVITY), carry=Carry.NEVER, once=True)
        if not item.is_open:
            return Skipped(REASONS[pull.turn])
        if pull.turn is Turn.READY and pull.base not in TRUNKS and pull.base in self._open_branches:
            pull = replace(pull, turn=Turn.STACKED)

        if reader := occasion.rules.reader:
            verdict = _for_reader(item, pull, reader, occasion)
        else:
            verdict = _line(item, pull, Section.ACTIVITY) if is_bump else _for_team(item, pull, occasion)
        if isinstance(verdict, Skipped) and wants_all:
            verdict = _line(item, pull, Section.ACTIVITY)
        if isinstance(verdict, Earned) and is_bump:
            return replace(verdict, idle=BUMP)
        if isinstance(verdict, Earned) and occasion.now - max(item.at, verdict.since) >= IDLE_AFTER:
            return replace(verdict, idle=IDLE)
        return verdict

    @cached_property
    def _open_branches(self) -> set[str]:
        still_open = Item.objects.filter(source=self.bookmark.source_id, is_open=True)
        return {data["head"] for data in still_open.values_list("data", flat=True) if data.get("head")}


def is_update(pull: Pull, title: str) -> bool:
    """Whether a bot opened it to update a dependency. Some of these bots run under a person's kind of account."""
    is_bot = pull.is_bot or pull.author.lower().endswith("bot")
    return is_bot and bool(_UPDATER.search(pull.author) or _UPDATE.match(title))


def is_security_fix(pull: Pull, title: str) -> bool:
    is_labelled = any("security" in label.lower() for label in pull.labels)
    return (pull.is_bot or is_update(pull, title)) and (is_labelled or bool(_SECURITY.search(title)))


def _why_left_out(pull: Pull, title: str, occasion: Occasion) -> str | None:
    rules = occasion.rules
    if pull.is_archived:
        return "its repository is archived"
    if pull.turn is Turn.DRAFT:
        return REASONS[pull.turn]
    if pull.is_bot and not (pull.asked or pull.is_reviewed or is_update(pull, title) or is_security_fix(pull, title)):
        return "a bot opened it, and no person was asked to review it"
    if pull.author.lower() in map(str.lower, rules.ignore_authors):
        return "its author is in ignore_authors"
    labels = set(map(str.casefold, pull.labels))
    if label := next((label for label in rules.ignore_labels if label.casefold() in labels), None):
        return f'its label "{label}" is in ignore_labels'
    if not _is_within(pull, occasion.options or {}):
        return "it has none of the labels, authors or review_requests that its source is narrowed to"
    if words := occasion.mute.find(title):
        return f'"{words}" is muted'
    return None


def _is_within(pull: Pull, options: dict[str, Any]) -> bool:
    """A source that is narrowed keeps what matches any one of its lists."""
    facts = dict(zip(NARROWING, (pull.labels, [pull.author], pull.asked), strict=True))
    wanted = {(key, name.casefold()) for key in facts for name in options.get(key, ())}
    return not wanted or any((key, name.casefold()) in wanted for key in facts for name in facts[key])


def _for_reader(item: Candidate, pull: Pull, reader: Reader, occasion: Occasion) -> Earned | Skipped:
    if pull.author and pull.author.lower() == reader.github:
        if pull.turn in AUTHORS:
            return _line(item, pull, Section.BROKEN if pull.turn in BROKEN else Section.YOURS)
        if pull.turn in _NOBODYS:
            return _nobodys(pull, occasion)
    elif asked := {
        name: at for name, at in pull.asked.items() if name.lower() in (reader.github, *reader.github_teams)
    }:
        # A change in the checks, or in the other reviewers, is no news to this reviewer.
        in_person = reader.github in map(str.lower, asked)
        reason = "the reader's review was asked for" if in_person else "the reader's team was asked"
        finding = Turn.REVIEW if in_person else Turn.TEAM_REVIEW
        return Earned(Section.REVIEW, reason, finding, moment(min(asked.values())), item.remote_id, Carry.FADING)
    return Skipped("it is not the reader's turn")


def _for_team(item: Candidate, pull: Pull, occasion: Occasion) -> Earned | Skipped:
    if pull.turn in _NOBODYS:
        return _nobodys(pull, occasion)
    section, days = _FOR_A_TEAM.get(pull.turn, _STUCK)
    if is_security_fix(pull, item.text):
        return _line(item, pull, Section.NEEDS_REVIEWER if pull.reviewers else section)
    # A push that turns the checks red must not hide a request that has waited long enough.
    waits_since = min(pull.since, *pull.asked.values()) if pull.asked and section is Section.STUCK else pull.since
    due = occasion.working_days_after(moment(waits_since), days)
    if (hours := (occasion.options or {}).get("wait_hours")) is not None:
        due = moment(waits_since) + timedelta(hours=hours)
    if occasion.now < due:
        return Skipped(f"{REASONS[pull.turn]}, but has not waited long enough for a team's brief", look_again=due)
    return _line(item, pull, section)


def _nobodys(pull: Pull, occasion: Occasion) -> Skipped:
    """Skip what is nobody's turn. Each run looks again at a stacked pull request, since its base may have closed."""
    return Skipped(REASONS[pull.turn], look_again=occasion.now if pull.turn is Turn.STACKED else None)


def _line(item: Candidate, pull: Pull, section: Section) -> Earned:
    finding = " ".join([pull.turn, *sorted(pull.reviewers)])
    return Earned(section, REASONS[pull.turn], finding, moment(pull.since), item.remote_id, Carry.FADING)
