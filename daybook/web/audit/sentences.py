"""Audit events in plain words. However many there are, their subjects take one query for each kind."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from django.urls import reverse
from django.utils import timezone

from briefs.compose.text import counted
from daybook.reports import offline, positions
from daybook.reports.write_offs import spans_of_posts
from ledger.models import Bookmark, Cursor, Door, Effect, Event, Gap, Item, Source
from reconciliation.gaps import is_partly_lost
from reconciliation.models import Review, label, shown_kind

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
        "proposal_accepted": "{who} accepted a proposal: {kind}.",
        "proposal_dismissed": "{who} dismissed a proposal: {kind}.",
        "slots_missed": "{who} missed {slots}, beginning {first}.",
    },
    "job": {
        "created": "{who} created the job.",
        "edited": "{who} edited the job: {changed}.",
        "archived": "{who} archived the job.",
        "unarchived": "{who} brought the job back from the archive.",
        "slots_missed": "The job did not run for {slots}, beginning {first}.",
        "held": "{who} held the job after a restore.",
        "payloads_erased": "{who} erased the payloads of {effects}, from before {before}.",
        "released": "{who} released the job.",
    },
    "token": {"created": "{who} made token {number}.", "revoked": "{who} revoked token {number}."},
    "cursor": {"moved": "{who} moved the bookmark in {it} from {was} to {to}."},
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
        "unrecoverable": "{who} marked the {it} unrecoverable, and wrote off its items{spans}.",
        "written_off": "{who} marked the {it} unrecoverable.",
        "job_looked": "The job looked for the {it}.",
        "payload_changed": "The job offered the {it} with another payload.",
        "skipped": "The job skipped the {it}.",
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
        "retry_requested": "{who} asked the team to approve a retry in {it}.",
        "retry_stopped": "{who} ended the request in {it}.",
        "fold_requested": "{who} asked the team to approve a fold in {it}.",
        "approved": "{who} approved the request in {it}.",
        "declined": "{who} declined the request in {it}.",
        "withdrawn": "{who} withdrew the request in {it}.",
        "repost_stopped": "{who} ended the request in {it}: the post may no longer be sent.",
        "reopened": "{who} opened {it} again.",
        "request_expired": "The request in {it} expired.",
    },
    "gap": {
        "covered": "{who} covered a gap in {it}{spans}.",
        "partly_lost": "{who} read what was left of a gap in {it}{spans}. Part of it was lost.",
        "checked": "{who} checked a gap in {it}{spans} some other way.",
        "written_off": "{who} wrote off a gap in {it}{spans}.",
    },
    "bookmark": {
        "succeeded": "{who} began to follow {it} in place of an earlier source of that name.",
        "moved": "{who} moved the bookmark in {it} from {was} to {to}.",
        "moved_forward": "{who} moved the bookmark in {it} from {was} to {to}, and wrote off that span.",
    },
    "item": {
        "snoozed": "{who} snoozed {it}.",
        "snooze_ended": "{who} ended the snooze of {it}.",
        "marked_done": "{who} marked {it} as done.",
        "marked_not_useful": "{who} marked {it} as not useful.",
        "mark_undone": "{who} undid the mark on {it}.",
    },
    "source": {
        "unreadable": "{who} could not read {it}.",
        "text_erased": "{who} erased the text of {items} in {it}, from before {before}.",
    },
    "team": {
        "created": "{who} created the team {team}.",
        "joined": "{who} made {person} a {role} of {team}.",
        "left": "{who} took {person} out of {team}.",
    },
    "selfservice": {
        "turned_on": "{who} allowed own briefs, with {repositories}.",
        "turned_off": "{who} turned own briefs off.",
    },
    "user": {
        "added": "{who} added {person}.",
        "signed_up": "{who} signed up with the link for the first admin.",
        "came_in": "{who} made their own account, through {provider}.",
        "sign_in_connected": "{who} connected a sign-in at {provider}.",
        "left_slack": "{who} found that {person} is no longer a full member of the Slack workspace.",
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


@dataclass(frozen=True)
class Subject:
    name: str
    url: str = ""
    spans: str = ""  # what a gap or a written-off post covers, worded to follow its name
    is_partly_lost: bool = False
    is_offered: bool = False  # an effect that a plain job sends for itself


@dataclass(frozen=True)
class Told:
    event: Event
    who: str
    action: str
    sentence: str
    url: str


def tell(events: Sequence[Event]) -> list[Told]:
    subjects, told = _subjects(events), []
    for event in events:
        subject = subjects.get((event.subject_type, event.subject_id), Subject(event.subject_type))
        who, action = _who_did_what(event, subject)
        told.append(Told(event, who, action, _sentence(event, who, action, subject), subject.url))
    return told


def _who_did_what(event: Event, subject: Subject) -> tuple[str, str]:
    """Events are never changed, so where the stored words would mislead they are put right here."""
    if event.action == "added" and event.door == Door.WEB and not event.user_id:  # the first admin, in release 0.1.0
        return event.detail["person"], "signed_up"
    return event.actor, "partly_lost" if event.action == "covered" and subject.is_partly_lost else event.action


def _sentence(event: Event, who: str, action: str, subject: Subject) -> str:
    if not event.user_id and action != "signed_up":
        who = who[:1].upper() + who[1:]
    detail, count = event.detail, event.detail.get("count", 0)
    if event.subject_type == "cursor":  # its places are positions, where a brief's are times
        times, detail = {}, {key: positions.shown(stored) for key, stored in detail.items()}
    else:
        times = {key: datetime.fromisoformat(detail[key]) for key in _TIMES if key in detail}
    if action == "moved" and times and times["to"] > times["was"]:
        action = "moved_forward"
    if subject.is_offered:
        action = {"unrecoverable": "written_off", "looked": "job_looked"}.get(action, action)
    if not (wording := SENTENCES.get(event.subject_type, {}).get(action)):
        return f"{who}: {subject.name} {action.replace('_', ' ')}."
    words = {
        **detail,
        **{key: _time(moment) for key, moment in times.items()},
        "who": who,
        "it": subject.name,
        "spans": subject.spans,
        "changed": ", ".join(detail.get("changed", [])),
        "slots": counted(count, "slot"),
        "effects": counted(count, "effect"),
        "items": counted(count, "item"),
    }
    return wording.format_map(words)


def _span(start: datetime, end: datetime) -> str:
    return f"at {_time(start)}" if start == end else f"from {_time(start)} to {_time(end)}"


def _time(instant: datetime) -> str:
    moment = timezone.localtime(instant)
    return f"{moment.day} {moment:%b %Y, %H:%M %Z}"


def _subjects(events: Sequence[Event]) -> dict[tuple[str, int], Subject]:
    ids = defaultdict(set)
    for event in events:
        ids[event.subject_type].add(event.subject_id)
    found = {("edition", pk): Subject("edition", reverse("edition", args=[pk])) for pk in ids["edition"]}
    lost = spans_of_posts({e.subject_id for e in events if (e.subject_type, e.action) == ("effect", "unrecoverable")})
    effects = Effect.objects.filter(pk__in=ids["effect"])
    for pk, key, slug, part, edition in effects.values_list("pk", "key", "job__slug", "post__part", "post__edition"):
        if edition:
            spans = ";".join(f" in {one.source} {_span(one.start, one.end)}" for one in lost[pk])
            found["effect", pk] = Subject(part, reverse("edition", args=[edition]), spans)
        else:
            found["effect", pk] = Subject(f"effect “{key}”", reverse("job_effect", args=[slug, pk]), is_offered=True)
    for pk, *kinds in Review.objects.filter(pk__in=ids["review"]).values_list("pk", "kind", "job__kind"):
        found["review", pk] = Subject(
            f"review {pk} ({label(shown_kind(*kinds)).lower()})", reverse("review", args=[pk])
        )
    gaps = Gap.objects.filter(pk__in=ids["gap"]).select_related("bookmark__source", "follow", "cursor")
    for gap in gaps.annotate(is_partly_lost=is_partly_lost()):
        span = "" if gap.cursor else f" {_span(gap.start, gap.end)}"
        found["gap", gap.pk] = Subject(gap.source_name, "", span, gap.is_partly_lost)
    for pk, name in Cursor.objects.filter(pk__in=ids["cursor"]).values_list("pk", "name"):
        found["cursor", pk] = Subject(name)
    for pk, name in Bookmark.objects.filter(pk__in=ids["bookmark"]).values_list("pk", "source__name"):
        found["bookmark", pk] = Subject(name)
    for pk, name in Source.objects.filter(pk__in=ids["source"]).values_list("pk", "name"):
        found["source", pk] = Subject(name)
    for item in Item.objects.filter(pk__in=ids["item"]).select_related("source"):
        found["item", item.pk] = _item(item)
    return found


def _item(item: Item) -> Subject:
    """Named by its link, or by its id if its connector is gone. Its text may be private, so it is never used."""
    item.text, source = "", item.source
    link = offline.caption(item, source)[1]
    return Subject(f"an item in {source.name} ({link or item.remote_id})", link)
