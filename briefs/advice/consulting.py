"""Asking the model about a brief's new conversations, and keeping its answers until the conversations change.

The stored answers are laid over the rules' verdicts afresh in each run, so nothing depends on which run asked, or on
what was judged before a crash. A run claims its consultation before it calls the model, and so never pays twice.
"""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

from django.db.models import Exists, OuterRef, Q

from briefs import audience, still_open
from briefs.advice import asking, limits, settings
from briefs.advice.prompt import Answer, Briefing, Question
from briefs.attention.messages import Message
from briefs.compose.layout import Draft
from briefs.compose.rows import DOT, Span
from briefs.connectors import Connectors
from briefs.models import Advice, Brief, Consultation
from briefs.pipeline import candidates, coverage, reading
from briefs.pipeline.collecting import Material
from briefs.pipeline.coverage import Shortfall
from briefs.verdicts import Amendment, Occasion, Topic
from ledger import clock
from ledger.errors import Trouble
from ledger.models import Bookmark, Entry, Item, Run
from ledger.transactions import locked, writing

logger = logging.getLogger(__name__)

OVERLAP = timedelta(days=1)  # so that what the model missed for one edition is put to it for the next
MOST_ITEMS = 2000  # of one source, the newest; no budget would reach further
GRACE = timedelta(seconds=15)  # to load the client and store the answers
ASK_AGAIN_IN = timedelta(seconds=2)
INTERRUPTED = "the call to the model was interrupted"
UNCHECKED = Trouble("a source could not be checked for the model")
RECENT = 64  # consultations, more than are ever under way at once


class UnderWay(Exception):
    """Another worker is asking the model for this run."""


@dataclass
class Counsel:
    """What the model's advice means for one edition. An empty one changes nothing."""

    consultation: Consultation | None = None
    amendments: dict[int, Amendment] = field(default_factory=dict)  # by item id
    summaries: dict[tuple[int, str], str] = field(default_factory=dict)  # by source id and topic

    def worded(self, draft: Draft, material: Material) -> Draft:
        """With the model's summaries, the count of the lines that it took away, and its failure if it had one."""
        if not self.consultation:
            return draft
        lines = []
        for line, story in zip(draft.lines, material.stories, strict=True):
            lead = story.lead
            if summary := self.summaries.get((lead.item.source_id, lead.topic)):
                spans = [*line.row.spans, DOT, Span(f"Model’s summary: {summary}")]
                line = replace(line, row=replace(line.row, spans=spans))
            is_amended = any(item_id in self.amendments for item_id in story.item_ids)
            lines.append(replace(line, is_advised=bool(summary) or is_amended, is_firm=line.is_firm and not is_amended))
        removed, still_looked_at = material.removed
        footer = [[Span(f"{removed:,} left out by the model", draft.open_url)] if removed else []]
        if trouble := self.consultation.trouble:
            chosen = "the rules judged the rest" if self.consultation.answered else "the rules judged what is new"
            footer.append([Span(f"{trouble[0].upper()}{trouble[1:]}, so {chosen}")])
        also_open = max(draft.also_open - still_looked_at, 0)
        return replace(draft, lines=lines, footer=[*footer, *draft.footer], removed=removed, also_open=also_open)


@dataclass
class _Case:
    """One conversation of one source."""

    mark: Bookmark
    topic: Topic
    question: Question
    digest: str
    item_ids: Sequence[int]  # whose text the question holds
    advice: Advice | None  # unless the conversation has changed since
    is_due: bool  # the model has not seen all of the question


def consult(
    occasion: Occasion, run: Run | None, shortfalls: Mapping[Bookmark, Shortfall | None], connectors: Connectors
) -> Counsel:
    """It calls the model, so the caller holds no transaction. A preview has no run. Raises `UnderWay`."""
    brief, rules = occasion.brief, occasion.rules
    if not (rules.guidance and settings.is_on()):
        return Counsel()
    consultation, is_ours = _claim(run)
    erase(brief)
    briefing = Briefing(
        rules.guidance, occasion.now.astimezone(occasion.zone), rules.reader.slack if rules.reader else ""
    )
    marks = [
        mark for mark, short in shortfalls.items() if not coverage.is_barred(short) and audience.may_reach_model(mark)
    ]
    cases = [case for mark in marks for case in _cases(mark, briefing, occasion, connectors)]
    if is_ours:
        # A source that was not read just now may have turned private.
        due = [case for case in cases if case.is_due and not shortfalls[case.mark]]
        new = [case for case in due if not run or reading.is_current(case.mark.source, run.started_at)]
        if new and run and _was_too_late_for(run):
            _ask([], briefing, consultation, brief, asking.TOO_LATE)
        else:
            _ask(new, briefing, consultation, brief, UNCHECKED if len(new) < len(due) else None)

    counsel = Counsel(consultation)
    for case in cases:
        if (advice := case.advice) and advice.line is not None and not case.topic.is_firm:
            answer = Answer(advice.line, advice.urgency, advice.summary, advice.why)
            counsel.amendments |= limits.amendments(case.topic, answer, occasion.at(case.mark.follow))
            counsel.summaries[case.mark.source_id, case.topic.key] = advice.summary if advice.line else ""
    return counsel


def _claim(run: Run | None) -> tuple[Consultation, bool]:
    """The run's consultation, and whether this worker is to make it."""
    if not run:
        return Consultation(model=settings.MODEL.text), True
    with locked(run.job_id):
        fresh = {"model": settings.MODEL.text, "expires_at": clock.now() + _patience(), "trouble": INTERRUPTED}
        consultation, is_new = Consultation.objects.get_or_create(
            run=run, run_started_at=run.started_at, defaults=fresh
        )
    now = clock.now()  # it may have been set back since
    if not is_new and consultation.expires_at and now < consultation.expires_at <= now + _patience():
        raise UnderWay
    return consultation, is_new


def _was_too_late_for(run: Run) -> bool:
    """Whether another brief has waited in vain at this slot. Waiting in turn would make each later than the last."""
    recent = Consultation.objects.order_by("-pk").values_list("run__slot", "trouble")[:RECENT]
    return bool(run.slot) and (run.slot, asking.TOO_LATE.cause) in recent


def _patience() -> timedelta:
    try:
        return timedelta(seconds=settings.SECONDS.value) + GRACE
    except Trouble:  # no call is made with a bad setting
        return GRACE


def _cases(mark: Bookmark, briefing: Briefing, occasion: Occasion, connectors: Connectors) -> list[_Case]:
    if not (ids := _item_ids(mark, occasion.now)):
        return []
    source = mark.source
    topics = connectors[source.kind].topics(candidates.with_ids(ids), mark, occasion.at(mark.follow))
    stored = Advice.objects.filter(brief=mark.job_id, source=source.pk, topic__in=[topic.key for topic in topics])
    by_topic = {advice.topic: advice for advice in stored}
    return [_case(mark, topic, by_topic.get(topic.key), briefing) for topic in topics]


def _case(mark: Bookmark, topic: Topic, stored: Advice | None, briefing: Briefing) -> _Case:
    """A line that only the model gave is put to it again, with its follow-ups, once the channel has a new one."""
    source = mark.source

    def with_(later: Sequence[tuple[int, Message]]) -> _Case:
        messages = sorted([*topic.messages, *(message for _, message in later)], key=lambda message: message.at)
        question = Question(source.name, messages, source.pk if source.is_private else 0)
        digest, item_ids = briefing.digest(question), [*topic.item_ids, *(item_id for item_id, _ in later)]
        advice = stored if stored and stored.digest == digest else None
        return _Case(mark, topic, question, digest, item_ids, advice, is_due=not advice)

    alone = with_([])
    if not stored or topic.earned or (alone.advice and not stored.line):
        return alone
    later = topic.follow_ups()
    whole = with_(later)
    seen = next((case for count in range(len(later)) if (case := with_(later[:count])).advice), None)
    if not seen:
        return whole
    has_news = stored.line and later[-1][1].at > stored.at.timestamp()
    return replace(whole, advice=stored) if has_news else seen  # the line stands if the model then fails


def _item_ids(mark: Bookmark, now: datetime) -> list[int]:
    """What is new or changed, what is open, and what the model has given a line."""
    items = Item.objects.filter(Q(at__gte=mark.start) | Q(is_open=True), source=mark.source_id)
    entries = still_open.entries([mark.pk], now).filter(bookmark__job=mark.job_id, bookmark__source=mark.source_id)
    chosen = Advice.objects.filter(
        brief=mark.job_id, source=mark.source_id, line=True, at__gte=now - still_open.WATCHED_FOR
    )
    parts = (
        items.filter(at__gte=mark.decided_through - OVERLAP).order_by("-at").values_list("pk", flat=True),
        items.filter(change__gt=mark.seen_change).order_by("-change").values_list("pk", flat=True),
        items.filter(is_open=True).order_by("-at").values_list("pk", flat=True),
        entries.order_by("-since").values_list("item", flat=True),
        chosen.order_by("-at").values_list("items", flat=True),
    )
    return sorted({pk for part in parts for pk in part[:MOST_ITEMS] if pk})


def _ask(
    cases: list[_Case], briefing: Briefing, consultation: Consultation, brief: Brief, trouble: Trouble | None
) -> None:
    """Where the budget is short, it goes to the newest of the conversations that the model may change."""
    cases.sort(key=lambda case: (case.topic.is_firm, -case.topic.messages[-1].at))
    replies = list(asking.ask(briefing, [case.question for case in cases]))
    answered = [(cases[place], answer) for reply in replies for place, answer in reply.answers.items()]
    trouble = next((reply.trouble for reply in replies if reply.trouble), trouble)
    if trouble:
        logger.warning("brief=%s %s", brief, trouble)
    consultation.trouble, consultation.expires_at = trouble.cause if trouble else "", None
    consultation.answered = sum(answer is not None for _, answer in answered)
    for name in ("calls", "tokens_in", "tokens_out"):
        setattr(consultation, name, min(max(sum(getattr(reply, name) for reply in replies), 0), 2**31 - 1))
    with locked(brief.pk):
        _store(answered, brief)
        if consultation.pk:
            consultation.save()


def _store(answered: Sequence[tuple[_Case, Answer | None]], brief: Brief) -> None:
    """A conversation that the model passed over is stored too, so that it is not sent again."""
    rows = []
    for case, answer in answered:
        place = {"brief": brief, "source_id": case.mark.source_id, "topic": case.topic.key}
        case.advice = Advice(**place, digest=case.digest, at=clock.now(), **(vars(answer) if answer else {}))
        rows.append(case.advice)
    Advice.objects.bulk_create(
        rows,
        update_conflicts=True,
        unique_fields=["brief", "source", "topic"],
        update_fields=["digest", "at", "line", "urgency", "summary", "why"],
    )
    link = Advice.items.through
    pairs = [(row.pk, pk) for row, (case, _) in zip(rows, answered, strict=True) for pk in case.item_ids]
    link.objects.bulk_create([link(advice_id=advice, item_id=item) for advice, item in pairs], ignore_conflicts=True)


def erase(brief: Brief | None = None) -> None:
    """A model's words go with the text that they came from, whether that was deleted or passed the age limit."""
    links = Advice.items.through.objects
    stored = Advice.objects.filter(brief=brief) if brief else Advice.objects.all()
    # Asked of each advice in turn. As one list, SQLite would begin by going through every item.
    for advice in stored.filter(Exists(links.filter(advice=OuterRef("pk"), item__text=""))).only("brief"):
        with writing():
            item_ids = list(links.filter(advice=advice).values_list("item", flat=True))
            entries = Entry.objects.filter(item__in=item_ids, bookmark__job=advice.brief_id)
            for opening in limits.REASONS:
                entries.filter(reason__startswith=f"{opening}:").update(reason=opening)
            advice.delete()
