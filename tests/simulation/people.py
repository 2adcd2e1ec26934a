"""What people decide, and the judge's own note of it. A decision that Daybook refuses leaves no note."""

import math
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, time, timedelta

from briefs import snoozes
from briefs.compose.rows import load
from briefs.connectors import Connectors
from briefs.models import Brief
from ledger.errors import Refused
from ledger.models import Bookmark, Entry
from reconciliation import bookmark_moves, decisions
from reconciliation.models import Review
from tests.simulation import channels, edits, talk, visits
from tests.simulation.record import Broken, Snooze, lines_of, posts, words_of

DECIDERS = ["ana", "bo", "root"]


@dataclass
class Ask:
    by: str
    fold: bool
    needed: int
    approvers: set = field(default_factory=set)


def ask(stage, review, name, fold=False):
    decisions.retry(review, stage.people[name], "it is not there", fold=fold)
    if review.shown_kind == "uncertain_post":
        needed = stage.briefs[review.job.slug].get("repost_approvals", 1)
        stage.record.orders.asks[review.effect.key] = Ask(name, fold, needed)
        _count_approvals(stage, review.effect.key)


def approve(stage, review, name):
    decisions.vote(review, stage.people[name], "agreed", approves=True)
    if (request := stage.record.orders.asks.get(review.effect.key)) and name != request.by:
        request.approvers.add(name)
        _count_approvals(stage, review.effect.key)


def ask_and_approve_own(stage, review, name, fold=False):
    ask(stage, review, name, fold)
    with suppress(Refused):
        approve(stage, review, name)


def _count_approvals(stage, key):
    if len((request := stage.record.orders.asks[key]).approvers) == request.needed:
        if request.fold:
            stage.record.folded[key] += 1
        else:
            stage.record.reposts[key].append(stage.time)


def decline(stage, review, name):
    decisions.vote(review, stage.people[name], "no", approves=False)


def confirm(stage, review, name):
    """Without looking, so the person may be wrong."""
    decisions.confirm(review, stage.people[name], "I saw it", delete_extra=review.shown_kind == "duplicate_post")
    if review.shown_kind == "uncertain_post":
        stage.record.attested.add(review.effect.key)
        _give_up(stage, review)


def write_off(stage, review, name):
    decisions.mark_unrecoverable(review, stage.people[name], "let it go")
    if review.effect:
        _give_up(stage, review)


def _give_up(stage, review):
    stage.record.given_up[review.job.slug].append(words_of(review.effect.payload))


def decide(world):
    """Somebody does something with a review, sensible or not."""
    if not (reviews := list(Review.objects.open().select_related("job", "effect"))):
        return
    random = world.random
    review, name = random.choice(reviews), random.choice(DECIDERS)

    def ask_and_approve(world, review, name):
        ask(world, review, name, fold=random.random() < 0.35)
        for approver in random.sample(DECIDERS, random.randrange(4)):
            with suppress(Refused):
                approve(world, review, approver)

    def approve_own(world, review, name):
        ask_and_approve_own(world, review, name, fold=random.random() < 0.35)

    def paste_link(world, review, name):
        links = [post.link for post in posts(world)[-3:]] or ["nonsense"]
        decisions.confirm_by_link(review, world.people[name], "here", random.choice(links), Connectors().destination)

    doubts = [ask_and_approve] * 5 + [approve_own] * 3 + [approve, approve, decline, paste_link]
    action = random.choice([confirm, write_off, *(doubts if review.shown_kind == "uncertain_post" else [ask, ask])])
    with suppress(Refused):
        action(world, review, name)
        world.note(f"{name}: {action.__name__} on {review.shown_kind} {review.effect or review.gap}")
        world.counts["decisions"] += 1


def move(stage, bookmark, to):
    was = Bookmark.objects.with_time().get(pk=bookmark.pk).time
    bookmark_moves.move(bookmark, to, was, stage.people["root"], "by hand")
    source, orders, moment = bookmark.source, stage.record.orders, to.timestamp()
    pair = bookmark.job.slug, source.remote_id if source.kind == "slack" else source.name
    if to > was:
        orders.moved_over[pair] = max(moment, orders.moved_over.get(pair, 0))
    else:
        orders.moved_over[pair] = min(moment, orders.moved_over.get(pair, 0))
        kept_since = stage.time - (stage.slack.retention or stage.time)
        if moment > kept_since or stage.declared_retention:
            orders.moved_back[pair] = min(moment, orders.moved_back.get(pair, moment))
    stage.note(f"{pair} is moved from {was:%m-%d %H:%M} to {to:%m-%d %H:%M}")


def move_some_bookmark(world):
    if marks := list(Bookmark.objects.followed().select_related("job", "source").order_by("pk")):
        hours = world.random.choice([0.01, 0.01, 5, 30, 100, 300])
        with suppress(Refused):
            move(world, world.random.choice(marks), datetime.fromtimestamp(world.time, UTC) - timedelta(hours=hours))
            world.counts["decisions"] += 1


def snooze(stage, entry, line, until):
    """The person has seen the line, even if its post never arrives."""
    snoozes.snooze(entry, until, stage.people["bo"])
    brief, token = entry.bookmark.job.brief, next(lines_of(line)).lead
    (given_up := stage.record.given_up[brief.slug]).append(line)
    wakes = datetime.combine(until, time.min, brief.zone).timestamp() if until else math.inf
    stage.record.orders.snoozes[brief.slug, token] = Snooze(stage.time, wakes, len(given_up))
    stage.note(f"{token} is snoozed in {brief} until {until}")


def snooze_some_line(world):
    """From the page of a brief's latest edition."""
    random = world.random
    brief = Brief.objects.get(slug=random.choice(list(world.briefs)))
    post = brief.posts.filter(part="post").order_by("pk").last()
    rows = {row.entry_id: row for row in load(post.rows if post else []) if row.kind == "line"}
    if not (carried := list(Entry.objects.filter(pk__in=rows, look_again__isnull=False).order_by("pk"))):
        return
    entry, days = random.choice(carried), random.choice([None, 1, 3, 7])
    until = days and world.now().astimezone(brief.zone).date() + timedelta(days=days)
    with suppress(Refused):
        snooze(world, entry, rows[entry.pk].text, until)
        world.counts["decisions"] += 1


def end_some_snooze(world):
    brief = Brief.objects.get(slug=world.random.choice(list(world.briefs)))
    if entry := snoozes.lines_asleep(brief).select_related("item").order_by("pk").first():
        snoozes.end(entry, world.people["ana"])
        thread = talk.thread_of(world, entry.item)
        for (slug, token), noted in world.record.orders.snoozes.items():
            if slug == brief.slug and world.record.said[token].thread == thread:
                noted.wakes = min(noted.wakes, world.time)
        world.note(f"the snooze of {thread} in {brief} is ended")


def act(world):
    usual = [decide] * 6 + [move_some_bookmark, snooze_some_line] * 2 + [edits.edit_some_brief] * 3 + [end_some_snooze]
    private = [channels.change_readers, visits.visit] * 3 * world.has_private
    world.random.choice([*usual, *private, talk.delete_what_was_quoted])(world)


def clear_queue(stage):
    """End every review in the way that gives up least."""
    for review in Review.objects.open().select_related("job", "effect"):
        try:
            _end(stage, review)
        except Refused as refusal:
            raise Broken(f"Stuck: nobody can end {review}. {refusal}") from refusal


def _end(stage, review):
    if review.shown_kind == "uncertain_post":
        with suppress(Refused):
            decline(stage, review, "ana")
        ask(stage, review, "ana", fold=bool(review.no_retry))
        for name in ["bo", "root"][: stage.record.orders.asks[review.effect.key].needed]:
            approve(stage, review, name)
    elif review.shown_kind == "rejected_post":
        ask(stage, review, "ana")
    else:
        confirm(stage, review, "ana")
