"""The six promises, judged by what the services received. Each exception here is a limit in docs/guarantees.md."""

from collections import defaultdict
from itertools import pairwise

from briefs.delivery import keys
from briefs.pipeline import between_runs
from daybook.reports.verify import verify
from ledger import clock
from ledger.models import Bookmark, Effect, Read, Run
from reconciliation.models import Review
from tests.driver import DAY, HOUR
from tests.simulation.record import Broken, lines_of, posts, requests

CLOCK_ERROR = HOUR / 2  # more than any world's


def so_far(stage):
    """What must hold at every moment."""
    made = posts(stage)
    _no_second_request(stage, made)
    _nothing_told_twice(stage, made)
    _confirmed_means_evidence(stage, made)
    _unread_is_named(stage, made)
    if stage.second_opinion and (failed := [result for result in verify() if not result.holds]):
        raise Broken(f"daybook verify: {failed}")


def settled(stage):
    """The faults have stopped, and nobody has helped yet."""
    asked = Review.objects.open()
    moving = Effect.objects.filter(state__in=["pending", "sending", "uncertain", "rejected"])
    waiting = moving.exclude(edition__in=asked.filter(effect__isnull=False).values("effect__edition"))
    stuck = [*waiting, *Run.objects.filter(state="reading"), *asked.filter(gap__isnull=False).exclude(gap__kind="lost")]
    if stuck:
        raise Broken(f"Stuck: {stuck}")


def at_the_end(stage):
    """People have cleared the queue too."""
    so_far(stage)
    settled(stage)
    made = posts(stage)
    _nothing_missed(stage, made)
    _doubt_was_shown(stage, made)
    behind = [mark for mark in Bookmark.objects.with_time() if mark.time.timestamp() < stage.time - 2 * DAY]
    if stuck := [*behind, *Review.objects.open()]:
        raise Broken(f"Stuck: {stuck}")


def is_sweeping(stage):
    under_way = Read.objects.filter(purpose="sweep", finished_at=None)
    to_begin = between_runs.followed_sources().filter(sweep_due_at__lte=clock.now()).exclude(reads__in=under_way)
    return to_begin.exists() or (not stage.cron_share and under_way.exists())


def _grouped(writes, name):
    groups = defaultdict(list)
    for write in writes:
        groups[getattr(write, name)].append(write)
    return groups


def _restore_between(stage, earlier, later):
    """When the ledger forgot the earlier write, if it had by the time of the later."""
    spans = stage.record.forgotten
    return next((restored for saved, restored in spans if saved - 1 <= earlier.at <= restored <= later.at + 1), None)


def _forgotten_and_hidden(stage, earlier, later, made):
    """A restore forgot the earlier write, and a look at the later one's destination could not show it."""
    if not (restored := _restore_between(stage, earlier, later)):
        return False
    kept_since = later.at - (stage.slack.retention or later.at)
    shown = {
        post.key
        for post in made
        if post.is_there and post.place == later.place and post.visible_at <= restored and post.at > kept_since
    }
    return not {earlier.key, f"{earlier.edition}/post"} <= shown


def _no_second_request(stage, made):
    for key, own in _grouped(requests(stage), "key").items():
        again = [later for earlier, later in pairwise(own) if not _forgotten_and_hidden(stage, earlier, later, made)]
        for count, request in enumerate(again, 1):
            if sum(at <= request.at for at in stage.record.reposts[key]) < count:
                raise Broken(f"Posted twice: {key} was requested {len(own)} times, with too few approvals.")


def _nothing_told_twice(stage, made):
    """Under two keys. An open pull request is news whenever its turn changes."""
    last = {}
    for post in made:
        for line in lines_of(post.words):
            if not line.lead or "still waiting" in line.text or (line.lead[0] == "p" and "merged" not in line.text):
                continue
            earlier, last[post.slug, line.lead] = last.get((post.slug, line.lead)), post
            if not earlier or earlier.key == post.key or {earlier.key, post.key} & set(stage.record.folded):
                continue
            is_marked = "possibly sent before" in line.text and stage.record.forgotten
            sent = [one for one in requests(stage) if one.key in (earlier.key, post.key)]
            if not is_marked and not any(_forgotten_and_hidden(stage, *pair, made) for pair in pairwise(sent)):
                raise Broken(f"Told twice: {line.lead} was news in {earlier.key} and in {post.key}.")


def _confirmed_means_evidence(stage, made):
    real = {(post.key, post.remote_id) for post in made}
    for key, remote_id, evidence in Effect.objects.filter(state="confirmed").values_list(
        "key", "remote_id", "evidence"
    ):
        if not (key in stage.record.attested if evidence == "attested" else (key, remote_id) in real):
            raise Broken(f"No evidence: {key} counts as confirmed by {evidence}.")


def _followed_throughout(stage, post):
    """The sources that its brief had from its slot until it was sent."""
    began, edits = keys.parse(post.key).moment.timestamp() - CLOCK_ERROR, stage.record.edits[post.slug]
    lists = [sources for at, sources in edits if at < began][-1:] or [set()]
    return set.intersection(*lists, *(sources for at, sources in edits if began <= at <= post.at + 1))


def _unread_is_named(stage, made):
    for post in made:
        key = keys.parse(post.key)
        began, followed = key.moment.timestamp() - CLOCK_ERROR, _followed_throughout(stage, post)
        latest = post.at + (post.place == "github")  # GitHub gives a comment's time in whole seconds
        warnings = "".join(text for text in post.words.splitlines() if "not be read" in text or "catching up" in text)
        for source, start, end in stage.record.outages:
            was_down = start < began and latest < end
            if key.part == "post" and source in followed and was_down and source not in warnings:
                raise Broken(f"A quiet day: {post.key} does not say that {source} was unread.")


def _nothing_missed(stage, made):
    record = stage.record
    for (slug, source), (include, added) in record.orders.followed.items():
        lines = [line for post in made if post.slug == slug for line in lines_of(post.words)] + record.given_up[slug]
        start = added - DAY + CLOCK_ERROR
        start = min(start, record.orders.moved_back.get((slug, source), start))
        start = max(start, record.orders.moved_over.get((slug, source), 0))
        for said in record.said.values():
            if said.source != source or said.at <= start or not _earns_a_line(stage, said, include):
                continue
            if not any(_tells(record, line, said) for line in lines) and not _lost_openly(stage, slug, said):
                raise Broken(f"Silently missed: {slug} never told {said}.")


def _is_forgotten(stage, write):
    return any(saved - 1 <= write.at <= restored for saved, restored in stage.record.forgotten)


def _earns_a_line(stage, said, include):
    if said.is_gone:
        return False
    if said.kind == "open":
        return stage.time - said.at < 20 * DAY  # an older one may have been idle whenever it was looked at
    if said.kind == "question" and include != "all":
        return not any(other.thread == said.token != other.token for other in stage.record.said.values())
    return include == "all" or said.kind == "urgent"


def _tells(record, line, said):
    if line.lead == said.token:
        return said.kind != "merged" or "merged" in line.text
    lead, latest = record.said.get(line.lead), record.said.get(line.latest)
    return latest and latest.thread == said.thread and (lead.at if lead else 0) <= said.at <= latest.at


def _lost_openly(stage, slug, said):
    """Retention took it, and either people were shown a gap over it or nothing could have shown the loss."""
    kept = stage.slack.retention
    if not kept or not said.source.startswith("#"):
        return False
    for gap in (review.gap for review in stage.reviews if review.gap and review.job.slug == slug):
        is_over_it = gap.start.timestamp() <= said.visible_at and said.at <= gap.end.timestamp()
        if gap.source_name == said.source and is_over_it and (gap.kind == "lost" or gap.closed_by_id):
            return True
    if stage.declared_retention:
        return False
    channel = stage.slack.channel(said.source).id
    calls = [call for call in stage.slack.calls("conversations.history") if call.args["channel"] == channel]
    reads = [call.at for call in calls if id(call) not in stage.slack.refused]
    before = [at for at in reads if at < said.visible_at][-8:]  # some of them may have failed
    others = [other for other in stage.record.said.values() if other.source == said.source]
    nothing_to_vanish = any(not any(at - kept < one.at and one.visible_at < at for one in others) for at in before)
    under_an_hour = any(kept < after - at <= kept + HOUR + CLOCK_ERROR for at in before for after in reads)
    return not before or nothing_to_vanish or under_an_hour


def _doubt_was_shown(stage, made):
    shown = {(review.kind, review.effect.key) for review in stage.reviews if review.effect}
    copies = _grouped(made, "key")
    for request in requests(stage):
        is_known = request.key in copies or ("uncertain_post", request.key) in shown
        if not is_known and not _is_forgotten(stage, request):
            raise Broken(f"Doubt was hidden: {request.key} never arrived, and nobody was asked.")
    for key, own in copies.items():
        for place, there in _grouped((post for post in own if post.is_there), "place").items():
            is_watched = len(there) > 1 and not stage.slack.retention
            if is_watched and ("duplicate_post", key) not in shown:
                raise Broken(f"Doubt was hidden: {place} holds {key} {len(there)} times, and nobody was asked.")
