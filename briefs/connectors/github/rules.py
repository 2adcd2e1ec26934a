"""Which pull requests earn a line. Whose turn each is was worked out when it was read."""

from dataclasses import replace
from datetime import timedelta

from briefs.compose.sections import Section
from briefs.connectors.github.pulls import AUTHORS, BROKEN, Pull, Turn, moment
from briefs.rules import Reader
from briefs.verdicts import Candidate, Carry, Earned, Occasion, Skipped
from ledger.models import Bookmark

IDLE_AFTER = timedelta(days=20)
IDLE = Skipped(f"it has been idle for {IDLE_AFTER.days} days, so it is only counted")

REASONS = {
    Turn.CHANGES: "changes were requested",
    Turn.FAILING: "its checks are failing",
    Turn.CONFLICT: "it has a conflict",
    Turn.READY: "it is ready to merge",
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


def judge(item: Candidate, bookmark: Bookmark, occasion: Occasion) -> Earned | Skipped:
    pull, wants_all = Pull.load(item.data), bookmark.follow.include == "all"
    if reason := _why_left_out(pull, item.text, occasion):
        return Skipped(reason)
    if pull.turn is Turn.MERGED and wants_all and moment(pull.since) >= bookmark.start:
        return Earned(Section.ACTIVITY, REASONS[pull.turn], pull.turn, moment(pull.since), item.remote_id, once=True)
    if not item.is_open:
        return Skipped(REASONS[pull.turn])

    reader = occasion.rules.reader
    verdict = _for_reader(item, pull, reader) if reader else _for_team(item, pull, occasion)
    if isinstance(verdict, Skipped) and wants_all:
        verdict = _line(item, pull, Section.ACTIVITY)
    if isinstance(verdict, Earned) and occasion.now - max(item.at, verdict.since) >= IDLE_AFTER:
        return replace(verdict, idle=IDLE)
    return verdict


def _why_left_out(pull: Pull, title: str, occasion: Occasion) -> str | None:
    rules = occasion.rules
    if pull.is_archived:
        return "its repository is archived"
    if pull.turn is Turn.DRAFT:
        return REASONS[pull.turn]
    if pull.is_bot:
        return "a bot opened it"
    if pull.author.lower() in map(str.lower, rules.ignore_authors):
        return "its author is in ignore_authors"
    labels = set(map(str.casefold, pull.labels))
    if label := next((label for label in rules.ignore_labels if label.casefold() in labels), None):
        return f'its label "{label}" is in ignore_labels'
    if words := occasion.mute.find(title):
        return f'"{words}" is muted'
    return None


def _for_reader(item: Candidate, pull: Pull, reader: Reader) -> Earned | Skipped:
    names = (reader.github, *reader.github_teams)
    if asked := [since for name, since in pull.reviewers.items() if name.lower() in names]:
        # Other reviewers come and go without its being news to this one.
        reason = "the reader's review was asked for" if pull.turn is Turn.REVIEW else "the reader's team was asked"
        return Earned(Section.REVIEW, reason, pull.turn, moment(min(asked)), item.remote_id, Carry.FADING)
    if pull.turn in AUTHORS and pull.author and pull.author.lower() == reader.github:
        return _line(item, pull, Section.BROKEN if pull.turn in BROKEN else Section.YOURS)
    return Skipped("it is not the reader's turn")


def _for_team(item: Candidate, pull: Pull, occasion: Occasion) -> Earned | Skipped:
    if pull.turn is Turn.NOBODY:
        return Skipped(REASONS[pull.turn])
    section, days = _FOR_A_TEAM.get(pull.turn, _STUCK)
    due = occasion.working_days_after(moment(pull.since), days)
    if occasion.now < due:
        return Skipped(f"{REASONS[pull.turn]}, but has not waited long enough for a team's brief", look_again=due)
    return _line(item, pull, section)


def _line(item: Candidate, pull: Pull, section: Section) -> Earned:
    finding = " ".join([pull.turn, *sorted(pull.reviewers)])
    return Earned(section, REASONS[pull.turn], finding, moment(pull.since), item.remote_id, Carry.FADING)
