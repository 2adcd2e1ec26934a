"""What people decide, and the judge's own note of it. A decision that Daybook refuses leaves no note."""

from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from briefs.connectors import Connectors
from ledger.errors import Refused
from ledger.models import Bookmark
from reconciliation import decisions, moves
from reconciliation.models import Review
from tests.simulation.record import Broken, lines_of, posts, words_of

SCHEDULES = ["0 9 * * *", "30 8 * * 1-5", "30 2 * * *", "30 1 * * 0,2,4", "0 9 * * 1,4"]


@dataclass
class Ask:
    by: str
    fold: bool
    needed: int
    approvers: set = field(default_factory=set)


def ask(stage, review, name, fold=False):
    decisions.retry(review, stage.people[name], "it is not there", fold=fold)
    if review.kind == "uncertain_post":
        needed = stage.briefs[review.job.slug].get("repost_approvals", 1)
        stage.record.orders.asks[review.effect.key] = Ask(name, fold, needed)
        _count_approvals(stage, review.effect.key)


def approve(stage, review, name):
    decisions.vote(review, stage.people[name], "agreed", approves=True)
    if (request := stage.record.orders.asks.get(review.effect.key)) and name != request.by:
        request.approvers.add(name)
        _count_approvals(stage, review.effect.key)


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
    decisions.confirm(review, stage.people[name], "I saw it", delete_extra=review.kind == "duplicate_post")
    if review.kind == "uncertain_post":
        stage.record.attested.add(review.effect.key)
        _give_up(stage, review)


def write_off(stage, review, name):
    decisions.mark_unrecoverable(review, stage.people[name], "let it go")
    if review.effect:
        _give_up(stage, review)


def _give_up(stage, review):
    stage.record.given_up[review.job.slug] += lines_of(words_of(review.effect.payload))


def decide(world):
    """Somebody does something with a review, sensible or not."""
    if not (reviews := list(Review.objects.open().select_related("job", "effect"))):
        return
    random = world.random
    review, name = random.choice(reviews), random.choice(list(world.people))

    def ask_and_approve(world, review, name):
        ask(world, review, name, fold=random.random() < 0.35)
        for approver in random.sample(list(world.people), random.randrange(4)):
            with suppress(Refused):
                approve(world, review, approver)

    def approve_own(world, review, name):
        ask(world, review, name, fold=random.random() < 0.35)
        approve(world, review, name)

    def paste_link(world, review, name):
        links = [post.link for post in posts(world)[-3:]] or ["nonsense"]
        decisions.confirm_by_link(review, world.people[name], "here", random.choice(links), Connectors().destination)

    doubts = [ask_and_approve] * 5 + [approve_own] * 3 + [approve, approve, decline, paste_link]
    action = random.choice([confirm, write_off, *(doubts if review.kind == "uncertain_post" else [ask, ask])])
    with suppress(Refused):
        action(world, review, name)
        world.note(f"{name}: {action.__name__} on {review.kind} {review.effect or review.gap}")
        world.counts["decisions"] += 1


def move(stage, bookmark, to):
    was = Bookmark.objects.with_time().get(pk=bookmark.pk).time
    moves.move(bookmark, to, was, stage.people["root"], "by hand")
    orders, pair, moment = stage.record.orders, (bookmark.job.slug, bookmark.source.name), to.timestamp()
    if to > was:
        orders.moved_over[pair] = max(moment, orders.moved_over.get(pair, 0))
    else:
        orders.moved_over[pair] = min(moment, orders.moved_over.get(pair, 0))
        kept_since = stage.time - (stage.slack.retention or stage.time)
        if moment > kept_since or stage.declared_retention:
            orders.moved_back[pair] = min(moment, orders.moved_back.get(pair, moment))
    stage.note(f"{pair} is moved from {was:%m-%d %H:%M} to {to:%m-%d %H:%M}")


def move_some_bookmark(world):
    if marks := list(Bookmark.objects.select_related("job", "source").order_by("pk")):
        hours = world.random.choice([0.01, 0.01, 5, 30, 100, 300])
        with suppress(Refused):
            move(world, world.random.choice(marks), datetime.fromtimestamp(world.time, UTC) - timedelta(hours=hours))
            world.counts["decisions"] += 1


def edit_some_brief(world):
    random = world.random
    slug = random.choice(list(world.briefs))
    changes = [
        {"destination": random.choice(world.destinations)},
        {"schedule": random.choice(SCHEDULES)},
        {"max_lines": random.choice([1, 2, 8])},
        {"sources": world.follows(slug, random.sample(world.sources, random.randint(1, len(world.sources))))},
        {"paused": random.random() < 0.5},
        {"paused": False, "archived": random.random() < 0.2},
    ]
    world.configure(slug, **random.choice(changes))
    world.counts["edits"] += 1


def act(world):
    world.random.choice([decide, decide, decide, move_some_bookmark, edit_some_brief])(world)


def clear_queue(stage):
    """End every review in the way that gives up least."""
    for review in Review.objects.open().select_related("job", "effect"):
        try:
            _end(stage, review)
        except Refused as refusal:
            raise Broken(f"Stuck: nobody can end {review}. {refusal}") from refusal


def _end(stage, review):
    if review.kind == "uncertain_post":
        with suppress(Refused):
            decline(stage, review, "ana")
        ask(stage, review, "ana")
        for name in ["bo", "root"][: stage.record.orders.asks[review.effect.key].needed]:
            approve(stage, review, name)
    elif review.kind == "rejected_post":
        ask(stage, review, "ana")
    else:
        confirm(stage, review, "ana")
