"""The Home tab: what is open for one person, and their own brief.

The brief's fields are on the tab itself. A dialog must open within three seconds of the press, which neither a stored
envelope nor a slow listing of channels can promise.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from datetime import time
from typing import Any

from django.contrib.auth.models import User

from briefs import audience, links, own, still_open
from briefs.compose.rows import DOT, Row, Span
from briefs.compose.text import excerpt
from briefs.config import values
from briefs.config.weekly import DAYS, Weekly
from briefs.connectors.slack import blocks, controls
from briefs.connectors.slack.app import App
from briefs.connectors.slack.controls import Block
from briefs.connectors.slack.members import Member, Members
from briefs.connectors.slack.socket_mode import HOME_OPENED, Press
from briefs.directory import Choice
from briefs.models import Brief
from daybook.models import Envelope
from daybook.reports import offline
from daybook.slack_app import envelopes
from daybook.web.accounts import newcomers, people
from daybook.web.accounts.links import slack_link
from daybook.web.briefs import boxes
from ledger import access, clock
from ledger.errors import Refused
from ledger.models import Actor, Door, Entry, Job
from reconciliation.models import Review

SAVE, PAUSE, RESUME, STOP = "own_save", "own_pause", "own_resume", "own_stop"
ACTIONS = (HOME_OPENED, SAVE, PAUSE, RESUME, STOP)
MOST_LISTED = 15
MOST_BRIEFS = 5
TITLES = {
    "sources": "Channels and repositories",
    "schedule": "Days",
    "time": "Time",
    "timezone": "Time zone",
    "away_until": "Away until",
    "days_off": "Days off",
    "watch": "Watch for",
    "mute": "Mute",
    "github": "Your GitHub login",
}
_READERS: dict[str, Callable[[str], Any]] = {
    **dict.fromkeys(["timezone", "away_until", "github"], str.strip),
    **dict.fromkeys(["days_off", "watch"], boxes.read_list),
    "mute": boxes.read_mutes,
}


def act(app: App, envelope: Envelope, press: Press) -> None:
    if not (member := Members().full_member(press.member)):
        if press.has_home or press.action != HOME_OPENED:  # they were a full member once
            app.publish_home(press.member, _notes(newcomers.NOT_A_MEMBER))
    else:
        choices = own.followable(member.id) if own.is_on() else []
        try:
            notice = [] if press.action == HOME_OPENED else _notes(_change(envelope, press, member, choices))
        except Refused as refusal:
            notice = _warnings([str(refusal)])
        except values.Invalid as invalid:
            notice = _warnings([f"Not saved. {TITLES.get(key, key)}: {why}." for key, why in invalid.mistakes[:5]])
        app.publish_home(member.id, _view(member, choices, notice))
    envelopes.close(envelope)


def _change(envelope: Envelope, press: Press, member: Member, choices: Sequence[Choice]) -> str:
    if not own.is_on():
        raise Refused(own.OFF)
    person = newcomers.account_of(member, Door.SLACK)
    by, brief = Actor(person, Door.SLACK), own.brief_of(person)
    if press.action == SAVE:
        own.save(_typed(_wishes(member, brief, choices), press.inputs), by)  # it asks Slack, and is safe to repeat
        envelopes.close(envelope)
        return "Saved." if brief and not brief.archived else "Started. The first one is on its way to you."
    with envelopes.spending(envelope):
        if press.action == STOP:
            own.stop(person, by)
            return "Stopped. Your choices are kept, in case you start it again."
        own.set_paused(press.action == PAUSE, by)
    return "Paused. It catches up when you resume it." if press.action == PAUSE else "Resumed."


def _wishes(member: Member, brief: Brief | None, choices: Sequence[Choice]) -> own.Wishes:
    return own.wishes_of(brief) if brief else own.first_wishes(choices, member.timezone)


def _typed(wishes: own.Wishes, inputs: Mapping[str, list[str]]) -> own.Wishes:
    """A field that Slack did not send keeps its value."""
    days, at, changes = wishes.schedule.days, wishes.schedule.at, dict[str, Any]()
    for name, held in inputs.items():
        try:
            if name == "sources":
                changes[name] = held
            elif name == "schedule":
                days = frozenset(day for day in DAYS if str(day) in held)
            elif name == "time" and held:
                at = time.fromisoformat(held[0])
            elif name in _READERS:
                changes[name] = _READERS[name]("".join(held))
        except ValueError as error:
            raise values.Invalid([(name, str(error))]) from error
    return replace(wishes, schedule=Weekly(days, at), **changes)


def _view(member: Member, choices: Sequence[Choice], notice: list[Block]) -> list[Block]:
    person = User.objects.filter(inbox__target=people.SLACK + member.id).first()
    if person and not person.is_active:
        return _notes(newcomers.DEACTIVATED)
    rows = [*(_reviews(person) if person else []), *_open_items(member, person)]
    return [
        controls.header("Open for you"),
        *blocks.sections(rows or [Row("note", [Span("Nothing is waiting for you.")])]),
        controls.header(own.TITLE),
        *_own_brief(member, own.brief_of(person) if person else None, choices, notice),
        *_connect_link(member, person),
    ]


def _reviews(person: User) -> list[Row]:
    waiting = Review.objects.open().filter(job__in=access.decidable(Job.objects.all(), person)).select_related("job")
    found = list(waiting[: MOST_LISTED + 1])
    rows = [
        Row("line", [Span(f"{review.label} in {review.job}"), DOT, Span(str(review), links.review(review.pk))])
        for review in found
    ]
    return _listed("Reviews that you can decide", rows, links.page("/reviews/"))


def _open_items(member: Member, person: User | None) -> list[Row]:
    """Of the briefs that go to this person's direct message, as their last runs judged them."""
    rows = []
    for brief in Brief.objects.filter(target=people.SLACK + member.id, archived=False).order_by("pk")[:MOST_BRIEFS]:
        marks = brief.bookmarks.followed().select_related("source", "follow").in_bulk()
        entries = still_open.entries(list(marks), clock.now()).exclude(state=Entry.State.SKIPPED)
        clearance, lines = person and audience.Clearance(person, brief), []
        for entry in entries.select_related("item").order_by("since")[: MOST_LISTED + 1]:
            mark = marks[entry.bookmark_id]
            text, url = offline.caption(entry.item, mark.source)
            may_read = clearance.may_read(entry.item) if clearance else not audience.is_restricted(mark)
            shown = Span(excerpt(text, 120) if may_read else audience.PRIVATE_TEXT, url)
            lines.append(Row("line", [Span(f"{mark.source.name}: "), shown]))
        rows += _listed(excerpt(brief.title, 100), lines, links.open_items(brief.slug) if person else "")
    return rows


def _listed(heading: str, rows: list[Row], url: str) -> list[Row]:
    more = [Row("note", [Span("There is more.", url)])] if len(rows) > MOST_LISTED else []
    return [Row("heading", [Span(heading)]), *rows[:MOST_LISTED], *more] if rows else []


def _own_brief(member: Member, brief: Brief | None, choices: Sequence[Choice], notice: list[Block]) -> list[Block]:
    if not own.is_on():
        return _notes(own.OFF)
    if not brief or brief.archived:
        standing = "Get a short brief of your own by direct message. The first one comes at once."
        offered = [controls.button("Start my brief", SAVE, style="primary")]
    else:
        standing = "It is paused." if brief.paused else "It is running."
        pause = controls.button("Resume", RESUME) if brief.paused else controls.button("Pause", PAUSE)
        offered = [controls.button("Save changes", SAVE, style="primary"), pause, controls.button("Stop", STOP)]
    if not choices:
        standing += " First type /invite @daybook in a channel that you are in."
    fields = _fields(_wishes(member, brief, choices), choices) if choices else []
    return [*_notes(standing), *fields, controls.buttons(*offered), *notice]


def _fields(wishes: own.Wishes, choices: Sequence[Choice]) -> list[Block]:
    def named(name: str, hint: str = "") -> tuple[str, str, str]:
        return name, TITLES[name], hint

    sources = {choice.target: choice.name for choice in choices}
    days = {str(number): name for number, name in DAYS.items()}
    listed_when = "A channel is listed once both you and Daybook are in it. An admin chooses the repositories."
    return [
        controls.picker(*named("sources", listed_when), sources, wishes.sources),
        controls.checkboxes(*named("schedule"), days, [str(day) for day in wishes.schedule.days]),
        controls.time_field(*named("time"), f"{wishes.schedule.at:%H:%M}"),
        controls.text_field(*named("timezone"), wishes.timezone),
        controls.date_field(*named("away_until", "Your first day back."), wishes.away_until),
        controls.text_field(*named("days_off", "Such as 2027-01-18, with commas."), boxes.show_list(wishes.days_off)),
        controls.text_field(*named("watch", "Words that flag a message, with commas."), boxes.show_list(wishes.watch)),
        controls.text_field(*named("mute", "Words that skip a message, with commas."), boxes.show_mutes(wishes.mute)),
        controls.text_field(*named("github", "For pull requests where it is your turn."), wishes.github),
    ]


def _connect_link(member: Member, person: User | None) -> list[Block]:
    """For someone whose account on the site may not know them in Slack yet."""
    if (person and (people.has_role(person) or not people.is_self_made(person))) or not links.page("/"):
        return []
    link = Span("Connect it to Slack", links.page(slack_link(member.id)))
    warning = Span(". The link works once, for 15 minutes. Give it to nobody.")
    return blocks.sections([Row("footer", [Span("Do you have an account on Daybook’s site? "), link, warning])])


def _notes(text: str) -> list[Block]:
    return blocks.sections([Row("note", [Span(text)])])


def _warnings(texts: Sequence[str]) -> list[Block]:
    return blocks.sections([Row("warning", [Span(excerpt(text, 400))]) for text in texts])
