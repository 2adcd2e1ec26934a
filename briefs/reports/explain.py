"""Why is something missing? The story of a pasted link, for one brief. No network."""

from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from enum import StrEnum

from django.db.models import Q

from briefs.config import values
from briefs.connectors import Connector, Located
from briefs.reports import offline
from briefs.reports.times import local
from ledger.errors import Refused
from ledger.models import Bookmark, Brief, Effect, Entry, Gap, Item, Source
from reconciliation import gaps
from reconciliation.models import Review

MOST_EARLIER = 10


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
    caption: str = ""  # empty unless the brief's team may see the text
    url: str = ""


def explain(brief: Brief, link: str) -> Story:
    """Raises `Refused` for anything but a link to an item of a known service."""
    link, kind, connector, located = _locate(link)
    sources = Source.objects.filter(located.source, kind=kind)
    mark = brief.bookmarks.filter(source__in=sources).select_related("source", "follow", "brief").first()
    if not mark:
        return Story(_without_bookmark(brief, kind, connector, link))
    item = mark.source.items.filter(located.item).first()
    rows = mark.entries.filter(item=item).select_related("decided_by", "effect__edition__run", "effect__decided_by")
    entries = list(rows.order_by("-pk")[: MOST_EARLIER + 1]) if item else []
    reviews = Review.objects.open().filter(effect__in=[entry.effect_id for entry in entries if entry.effect_id])
    review_ids: dict[int | None, int] = dict(reviews.values_list("effect", "pk"))
    steps = [_entry_step(entry, brief, review_ids.get(entry.effect_id)) for entry in entries]
    latest = steps[0] if steps else _without_entry(mark, item, item.at if item else located.at)
    if item and steps and item.change > mark.seen_change:
        latest = replace(latest, sentence=f"{latest.sentence} It has changed since, and the next run judges that.")
    may_show = entries or mark.follow.share_private or not mark.source.is_private
    caption, url = connector.caption(item, mark.source) if item and may_show else ("", "")
    return Story(latest, tuple(steps[1:]), mark.source.name, caption, url)


def _locate(pasted: str) -> tuple[str, str, Connector, Located]:
    with suppress(ValueError):
        link = values.text(pasted)
        for kind, connector in offline.connectors().all().items():
            if located := connector.locate(link):
                return link, kind, connector, located
    raise Refused('That is not a link to a message or a pull request. In Slack, choose "Copy link" on the message.')


def _entry_step(entry: Entry, brief: Brief, review_id: int | None) -> Step:
    answer, effect = Answer(entry.state), entry.effect
    if answer == Answer.SKIPPED:
        again = f" It is looked at again after {local(entry.look_again, brief.zone)}." if entry.look_again else ""
        return Step(answer, f"Skipped: {entry.reason}.{again}", entry.created_at)
    if answer == Answer.OWED:
        return Step(answer, f"Owed: it earned a line ({entry.reason}), and waits for an edition.", entry.created_at)
    if not effect:
        return Step(answer, f"Written off by {entry.decided_by}, who moved the bookmark over it.", entry.created_at)
    place = f"the edition of {local(effect.edition.run.moment, brief.zone)}"
    if effect.part == Effect.Part.REPLY:
        place = f"the thread under {place}"
    if answer == Answer.REPORTED:
        word = f" That it arrived rests on {effect.decided_by}'s word." if effect.decided_by else ""
        sentence = f"Reported{' as still waiting' * bool(entry.carried)} in {place} ({entry.reason}).{word}"
    elif answer == Answer.HELD:
        sentence = f"Held in {place}, which is {effect.state}."
    else:
        sentence = f"Written off by {entry.decided_by}. It was in {place}, which is {effect.state}."
    return Step(answer, sentence, entry.created_at, effect.edition_id, review_id, effect.link)


def _without_entry(mark: Bookmark, item: Item | None, at: datetime | None) -> Step:
    brief, name, is_open = mark.brief, mark.source.name, bool(item and item.is_open)
    if at and at < mark.start and not is_open:
        start = local(mark.start, brief.zone)
        return Step(Answer.BEFORE_START, f"It is from before {brief}'s start in {name}, which is {start}.")
    if item and item.change <= mark.seen_change and not (mark.rejudge and item.at >= mark.decided_through):
        return Step(Answer.NO_RULE, "It was read and judged, and no rule fits it.")
    if mark.retired or not mark.follow.active:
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


def _without_bookmark(brief: Brief, kind: str, connector: Connector, link: str) -> Step:
    """A link gives ids, where a follow that is still unresolved may have only a name."""
    unresolved = list(brief.follows.filter(active=True, resolved_at=None, target__startswith=f"{kind}:"))
    target = _source_of(link, connector)
    for follow in unresolved:
        if target == follow.target or (follow.is_wildcard and target.startswith(follow.target[:-1])):
            gap = gaps.growing().filter(follow=follow).first()
            return _gap_step(gap, brief) if gap else Step(Answer.NOT_READ, f"Not read yet: {follow} has had no run.")
    if unresolved:
        names = ", ".join(map(str, unresolved))
        return Step(Answer.NOT_FOLLOWED, f"Not followed by {brief}, unless it is in a source not read yet: {names}.")
    return Step(Answer.NOT_FOLLOWED, f"Not followed: it is in none of {brief}'s sources.")


def _source_of(link: str, connector: Connector) -> str:
    """An item's link begins with its source's."""
    while link:
        with suppress(ValueError):
            return connector.spell_source(link) or ""
        link = link.rpartition("/")[0]
    return ""
