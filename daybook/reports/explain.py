"""Why is something missing? The story of a pasted link, for one brief. No network."""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from enum import StrEnum
from typing import Any

from django.contrib.auth.models import User
from django.db.models import Q

from briefs import audience, dismissals
from briefs.config import values
from briefs.connectors import Located, SourceConnector
from briefs.models import Brief, Edition, Post
from briefs.rules import Rules
from daybook.reports import offline
from daybook.reports.times import local
from ledger import clock
from ledger.errors import Refused
from ledger.models import Bookmark, Entry, Follow, Gap, Item, Source
from reconciliation import gaps
from reconciliation.models import Review

MOST_EARLIER = 10
EDITIONS_SEARCHED = 400  # for a source's former name
# How a stored reason shows that a setting skipped the item, or that a further rule could have caught it.
_SETTINGS_NAMED = {"ignore_labels": "ignore_labels$", "ignore_authors": "ignore_authors$", "mute": r"\bmuted\b"}
_WANTING_A_RULE = ("no rule fits", "a bot wrote it")


class Answer(StrEnum):
    REPORTED = "reported"
    SKIPPED = "skipped"
    HELD = "held"
    OWED = "owed"
    WRITTEN_OFF = "written_off"
    IN_GAP = "in_gap"
    PASSED_OVER = "passed_over"  # in a span that a person closed, or moved the bookmark over
    NO_RULE = "no_rule"
    BEFORE_START = "before_start"
    NOT_FOLLOWED = "not_followed"
    NOT_READ = "not_read"
    NOT_FOUND = "not_found"


@dataclass(frozen=True)
class Step:
    answer: Answer
    sentence: str
    at: datetime | None = None
    edition_id: int | None = None
    review_id: int | None = None  # an open one
    link: str = ""  # to the post


@dataclass(frozen=True)
class Story:
    latest: Step
    earlier: tuple[Step, ...] = ()  # newest first
    source: str = ""
    caption: str = ""
    url: str = ""
    advice: str = ""


def explain(brief: Brief, link: str, user: User | None = None) -> Story:
    """For this person, or else for the shell. Raises `Refused` for anything but a link to a known service's item."""
    link, kind, connector, located = _locate(link)
    target = _source_of(link, connector)
    sources = list(Source.objects.filter(located.source, kind=kind)) or _formerly_called(target, brief)
    mark = brief.bookmarks.filter(source__in=sources).select_related("source", "follow", "job").first()
    if not mark:
        return Story(_with_standstill(_without_bookmark(brief, kind, target, sources), brief))
    item = next(iter(mark.source.items.filter(located.item)[:1]), None)  # sorted by id, PostgreSQL would try them all
    rows = mark.entries.filter(item=item).select_related(
        "decided_by", "effect__post__edition__run", "effect__decided_by"
    )
    entries = list(rows.order_by("-pk")[: MOST_EARLIER + 1]) if item else []
    is_hidden = bool(user and item and not audience.Clearance(user, brief).may_read(item))
    reviews = Review.objects.open().filter(effect__in=[entry.effect_id for entry in entries if entry.effect_id])
    review_ids: dict[int | None, int] = dict(reviews.values_list("effect", "pk"))
    steps = [_entry_step(entry, brief, review_ids.get(entry.effect_id), is_hidden) for entry in entries]
    follow = _current_follow(mark)
    latest = steps[0] if steps else _without_entry(mark, item, item.at if item else located.at, bool(follow))
    if not follow and latest.answer != Answer.NOT_FOLLOWED:
        latest = _plus(latest, f"{mark.source.name} is no longer followed by {brief}.")
    elif item and steps and item.change > mark.seen_change:
        latest = _plus(latest, "It has changed since, and the next run judges that.")
    if item:  # one that hid the line shows as a step
        for dismissal in brief.dismissals.filter(item=item, entries=None, undone_at=None).select_related("user"):
            latest = _plus(latest, f"It was {dismissals.in_words(dismissal)} ({dismissal.user}).")
    caption, url = "", ""
    if item and (user or entries or not audience.is_restricted(mark)):
        caption, url = offline.caption(item, mark.source)
    advice = _advice(latest, entries[0] if entries else None, follow) if follow and not is_hidden else ""
    return Story(
        _with_standstill(latest, brief),
        tuple(steps[1:]),
        mark.source.name,
        audience.PRIVATE_TEXT if is_hidden else caption,
        url,
        "" if brief.archived else advice,
    )


def _plus(step: Step, sentence: str) -> Step:
    return replace(step, sentence=f"{step.sentence} {sentence}")


def _with_standstill(step: Step, brief: Brief) -> Step:
    """A brief that makes no editions explains more than any rule does."""
    rules = Rules.load(brief.rules)
    if brief.archived:
        return _plus(step, f"{brief} is archived, so it has no next run unless it is brought back.")
    if brief.paused:
        return _plus(step, f"{brief} is paused, so it has no scheduled run until it is resumed.")
    if rules.reader and rules.is_away_on(clock.now().astimezone(brief.shown_zone).date()):
        return _plus(step, f"Its reader is away, so {brief} has no scheduled run before {rules.reader.away_until}.")
    return step


def _advice(latest: Step, entry: Entry | None, follow: Follow) -> str:
    """Only where a setting decides. None brings in a draft, a deleted message or the reader's own."""
    if entry and entry.is_asleep(clock.now()):
        return "A member can bring it back, under Snoozes on the brief's page."
    if latest.answer not in (Answer.NO_RULE, Answer.SKIPPED):
        return ""
    reason, brief = entry.reason if entry else "no rule fits", follow.job.brief
    lead = f"To have later items like it reported, {'its owner' if brief.owner_id else 'an admin'} can"
    for key, sign in _SETTINGS_NAMED.items():
        places = [name for name, set_there in _places(brief, follow).items() if set_there.get(key)]
        if places and re.search(sign, reason):
            return f"{lead} change {key} {' or '.join(places)}."
    if reason.startswith(_WANTING_A_RULE) and follow.include != "all":
        sequel = " under My brief" if brief.owner_id else ", or set include = all on the source"
        return f"{lead} add a watch word{sequel}."
    return ""


def _places(brief: Brief, follow: Follow) -> dict[str, dict[str, Any]]:
    """Where a setting can be, each with what is set there."""
    if brief.owner_id:
        return {"under My brief": brief.rules}
    return {"in the brief's rules": brief.rules, "on the source": follow.options}


def _current_follow(mark: Bookmark) -> Follow | None:
    """The bookmark of a source that was respelt keeps its old follow until the next run."""
    if mark.follow.active:
        return None if mark.retired else mark.follow
    follows, targets = mark.job.follows.filter(active=True), mark.source.targets
    return next((one for one in follows if one.source_id == mark.source_id or _may_mean(one, targets)), None)


def _may_mean(follow: Follow, targets: Collection[str]) -> bool:
    if follow.is_wildcard:
        return any(target.startswith(follow.target[:-1]) for target in targets)
    return not follow.source_id and follow.target in targets


def _formerly_called(target: str, brief: Brief) -> list[Source]:
    """An old link still has the name that a follow was given, or that an earlier edition recorded."""
    if named := list(Source.objects.filter(follows__target=target).distinct()):
        return named
    name, recent = target.partition(":")[2], brief.editions.order_by("-pk").values("pk")[:EDITIONS_SEARCHED]
    naming = Edition.objects.filter(pk__in=recent, coverage__icontains=f'"{name}"').order_by("pk")
    spans = naming.values_list("coverage", flat=True).last() or []
    marks = [span["bookmark"] for span in spans if span["source"].lower() == name]
    return list(Source.objects.filter(bookmarks__in=marks))


def _locate(pasted: str) -> tuple[str, str, SourceConnector, Located]:
    with suppress(ValueError):
        link = values.text(pasted)
        for kind, connector in offline.connectors().sources().items():
            if located := connector.locate(link):
                return link, kind, connector, located
    raise Refused('That is not a link to a message or a pull request. In Slack, choose "Copy link" on the message.')


def _entry_step(entry: Entry, brief: Brief, review_id: int | None, is_hidden: bool) -> Step:
    answer, effect = Answer(entry.state), entry.effect
    reason = audience.discreet_reason(entry) if is_hidden else entry.reason
    if answer == Answer.SKIPPED:
        again = f" It is looked at again after {local(entry.look_again, brief.zone)}." if entry.look_again else ""
        return Step(answer, f"Skipped: {reason}.{again}", entry.created_at)
    if answer == Answer.OWED:
        return Step(answer, f"Owed: it earned a line ({reason}), and waits for an edition.", entry.created_at)
    if not effect:
        return Step(answer, f"Written off by {entry.decided_by}, who moved the bookmark over it.", entry.created_at)
    place = f"the edition of {local(effect.post.edition.run.moment, brief.zone)}"
    if effect.post.part == Post.Part.REPLY:
        place = f"the thread under {place}"
    if answer == Answer.REPORTED:
        word = f" That it arrived rests on {effect.decided_by}'s word." if effect.decided_by else ""
        sentence = f"Reported{' as still waiting' * bool(entry.carried)} in {place} ({reason}).{word}"
    elif answer == Answer.HELD:
        sentence = f"Held in {place}, which is {effect.state}."
    else:
        sentence = f"Written off by {entry.decided_by}. It was in {place}, which is {effect.state}."
    return Step(answer, sentence, entry.created_at, effect.post.edition_id, review_id, effect.link)


def _without_entry(mark: Bookmark, item: Item | None, at: datetime | None, is_followed: bool) -> Step:
    brief, name, is_open = mark.job.brief, mark.source.name, bool(item and item.is_open)
    if at and at < mark.start and not is_open:
        start = local(mark.start, brief.zone)
        return Step(Answer.BEFORE_START, f"It is from before {brief}'s start in {name}, which is {start}.")
    if item and item.change <= mark.seen_change and not (mark.rejudge and item.at >= mark.decided_through):
        return Step(Answer.NO_RULE, "It was read and judged, and no rule fits it.")
    if not is_followed:
        return Step(Answer.NOT_FOLLOWED, f"{name} is no longer followed by {brief}.")
    if gap := _gap_over(mark, None if is_open else at):
        return _gap_step(gap, brief)
    if item:
        return Step(Answer.NOT_READ, f"It is stored, but not read yet by {brief}. The next run judges it.")
    through = f"{name} is read through {local(mark.decided_through, brief.zone)}"
    if not at:
        return Step(Answer.NOT_READ, f"Not read yet, or closed before {brief}'s start: {through}.")
    if at > mark.decided_through:
        return Step(Answer.NOT_READ, f"Not read yet: {through}.")
    return Step(
        Answer.NOT_FOUND,
        f"{through}, and it was not there. It may have been deleted first, or be a reply in a long-silent thread, "
        "which the weekly sweep finds.",
    )


def _gap_over(mark: Bookmark, at: datetime | None) -> Gap | None:
    growing = Q(pk__in=gaps.growing().filter(bookmark=mark))  # it reaches up to now, whatever its end says
    recorded = Q(state__in=[Gap.State.OPEN, *gaps.BY_A_PERSON], end__gte=at) if at else Q()
    return mark.gaps.filter(growing | recorded, Q(start__lte=at) if at else Q()).order_by("pk").last()


def _gap_step(gap: Gap, brief: Brief) -> Step:
    start, end = local(gap.start, brief.zone), local(gap.end, brief.zone)
    if gap.state == Gap.State.OPEN:
        span = f"from {start} to {end}" if gap.kind == Gap.Kind.LOST else f"since {start}"
        review_id = Review.objects.open().filter(gap=gap).values_list("pk", flat=True).first()
        sentence = f"In a gap: {gap.source_name} could not be read {span} ({gap.cause})."
        return Step(Answer.IN_GAP, sentence, gap.opened_at, review_id=review_id)
    how = "checked some other way" if gap.state == Gap.State.CHECKED else "written off"
    sentence = f"In the span from {start} to {end} ({gap.cause}), {how} by {gap.closed_by}: {gap.reason}"
    return Step(Answer.PASSED_OVER, sentence, gap.closed_at)


def _without_bookmark(brief: Brief, kind: str, target: str, sources: Sequence[Source]) -> Step:
    follows = list(brief.follows.filter(active=True, source=None, target__startswith=f"{kind}:"))
    targets = {target, *(spelling for source in sources for spelling in source.targets)}
    if follow := next((one for one in follows if _may_mean(one, targets)), None):
        if gap := gaps.growing().filter(follow=follow, bookmark=None).first():
            return _gap_step(gap, brief)
        if not follow.resolved_at:
            return Step(Answer.NOT_READ, f"Not read yet: {follow} has had no run.")
        causes = "It may be new or renamed, which the next run finds, or hidden from Daybook's token."
        return Step(Answer.NOT_READ, f"Not read yet: it was not in the last listing of {follow}. {causes}")
    # A link to a message gives its channel's id, which says nothing of a `#name` that no run has looked up.
    if not sources and (names := [one for one in follows if one.target.startswith(f"{kind}:#")]):
        causes_by_follow = dict(gaps.growing().filter(follow__in=names).values_list("follow", "cause"))
        listed = " or ".join(f"{one} ({causes_by_follow.get(one.pk, 'it has had no run')})" for one in names)
        return Step(Answer.NOT_READ, f"Not read yet, if it is in {listed}. It is in no other source of {brief}.")
    return Step(Answer.NOT_FOLLOWED, f"Not followed: it is in none of {brief}'s sources, as they were last read.")


def _source_of(link: str, connector: SourceConnector) -> str:
    """An item's link begins with its source's."""
    while link:
        with suppress(ValueError):
            return connector.spell_source(link) or ""
        link = link.rpartition("/")[0]
    return ""
