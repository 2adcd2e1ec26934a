"""Audit events in plain words. However many there are, their subjects take one query for each kind."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from django.urls import reverse
from django.utils import timezone

from briefs.compose.text import counted
from ledger.models import Bookmark, Effect, Event, Gap, Source
from reconciliation.models import Review

# By subject and action. {who} acted; {it} is the subject's name; the rest is the event's detail.
SENTENCES = {
    "brief": {
        "created": "{who} created the brief.",
        "edited": "{who} edited the brief: {changed}.",
        "paused": "{who} paused the brief.",
        "resumed": "{who} resumed the brief.",
        "archived": "{who} archived the brief.",
        "unarchived": "{who} brought the brief back from the archive.",
        "away": "{who} marked the reader as away.",
        "back": "{who} marked the reader as back.",
        "slots_missed": "{who} missed {slots}, beginning {first}.",
    },
    "run": {"requested": "{who} asked for an extra edition."},
    "edition": {
        "frozen": "{who} made an edition.",
        "quiet": "{who} had nothing to report, and posted nothing.",
        "adopted": "{who} recorded an edition that it found at the destination.",
    },
    "effect": {
        "pending": "{who} queued the {it} to be sent again.",
        "confirmed": "{who} confirmed the {it}.",
        "uncertain": "{who} could not tell whether the {it} arrived.",
        "rejected": "The destination rejected the {it}.",
        "superseded": "{who} superseded the {it}, which was never sent.",
        "folded": "{who} folded the {it} into the next edition.",
        "unrecoverable": "{who} marked the {it} unrecoverable, and wrote off its items.",
        "found": "{who} found evidence of the {it}.",
        "looked": "{who} looked for the {it} at the destination.",
        "copy_deleted": "{who} deleted an extra copy of the {it}.",
        "copy_not_deleted": "{who} could not delete an extra copy of the {it}.",
    },
    "review": {
        "opened": "{who} opened {it}.",
        "evidence": "Evidence closed {it}.",
        "cause_ended": "{who} closed {it}: its cause had ended.",
        "confirmed": "{who} confirmed {it}.",
        "folded": "{who} closed {it} with a fold.",
        "unrecoverable": "{who} marked {it} unrecoverable.",
        "retried": "{who} asked for a retry in {it}.",
        "repost_requested": "{who} asked the team to approve a repost in {it}.",
        "fold_requested": "{who} asked the team to approve a fold in {it}.",
        "approved": "{who} approved the request in {it}.",
        "declined": "{who} declined the request in {it}.",
        "withdrawn": "{who} withdrew the request in {it}.",
        "request_expired": "The request in {it} expired.",
    },
    "gap": {
        "covered": "{who} covered a gap in {it}.",
        "checked": "{who} checked a gap in {it} some other way.",
        "written_off": "{who} wrote off a gap in {it}.",
    },
    "bookmark": {"moved": "{who} moved the bookmark in {it} from {was} to {to}."},
    "item": {"snoozed": "{who} snoozed an item."},
    "source": {
        "unreadable": "{who} could not read {it}.",
        "text_erased": "{who} erased the text of {items} in {it}, from before {before}.",
    },
    "team": {
        "created": "{who} created the team {team}.",
        "joined": "{who} made {person} a {role} of {team}.",
        "left": "{who} took {person} out of {team}.",
    },
    "user": {
        "added": "{who} added {person}.",
        "made_admin": "{who} made {person} an admin.",
        "no_longer_admin": "{who} ended {person}'s role as an admin.",
        "deactivated": "{who} deactivated {person}.",
        "reactivated": "{who} reactivated {person}.",
        "email_changed": "{who} changed {person}'s email address.",
        "slack_id_given": "{who} gave {person} the Slack id {slack_id}.",
        "slack_id_cleared": "{who} cleared {person}'s Slack id.",
        "link_made": "{who} made a link for {person} to set a password.",
        "password_set": "{who} set a new password.",
    },
}
_TIMES = ("first", "was", "to", "before")

Subject = tuple[str, str]  # its name, and the path of its page


@dataclass(frozen=True)
class Told:
    event: Event
    sentence: str
    url: str


def tell(events: Sequence[Event]) -> list[Told]:
    subjects, told = _subjects(events), []
    for event in events:
        name, url = subjects.get((event.subject_type, event.subject_id), (event.subject_type, ""))
        told.append(Told(event, _sentence(event, name), url))
    return told


def _sentence(event: Event, name: str) -> str:
    who = event.actor if event.user_id else event.actor[:1].upper() + event.actor[1:]
    if not (wording := SENTENCES.get(event.subject_type, {}).get(event.action)):
        return f"{who}: {name} {event.action.replace('_', ' ')}."
    detail, count = event.detail, event.detail.get("count", 0)
    words = {key: _time(value) if key in _TIMES else value for key, value in detail.items()} | {
        "who": who,
        "it": name,
        "changed": ", ".join(detail.get("changed", [])),
        "slots": counted(count, "slot"),
        "items": counted(count, "item"),
    }
    return wording.format_map(words)


def _time(stored: str) -> str:
    moment = timezone.localtime(datetime.fromisoformat(stored))
    return f"{moment.day} {moment:%b %Y, %H:%M %Z}"


def _subjects(events: Sequence[Event]) -> dict[tuple[str, int], Subject]:
    ids = defaultdict(set)
    for event in events:
        ids[event.subject_type].add(event.subject_id)
    found = {("edition", pk): ("edition", reverse("edition", args=[pk])) for pk in ids["edition"]}
    for pk, part, edition in Effect.objects.filter(pk__in=ids["effect"]).values_list("pk", "part", "edition"):
        found["effect", pk] = (part, reverse("edition", args=[edition]))
    for pk, kind in Review.objects.filter(pk__in=ids["review"]).values_list("pk", "kind"):
        found["review", pk] = (f"review {pk} ({Review.Kind(kind).label.lower()})", reverse("review", args=[pk]))
    for gap in Gap.objects.filter(pk__in=ids["gap"]).select_related("bookmark__source", "follow"):
        found["gap", gap.pk] = (gap.source_name, "")
    for pk, name in Bookmark.objects.filter(pk__in=ids["bookmark"]).values_list("pk", "source__name"):
        found["bookmark", pk] = (name, "")
    for pk, name in Source.objects.filter(pk__in=ids["source"]).values_list("pk", "name"):
        found["source", pk] = (name, "")
    return found
