"""The promises, judged by what the services received. Each exception here is a limit in docs/guarantees.md."""

from collections import defaultdict
from itertools import pairwise

from briefs.pipeline import between_runs
from daybook.reports.verify import verify
from ledger import clock
from ledger.models import Bookmark, Effect, Gap, Read, Run
from reconciliation.models import Review
from tests.driver import DAY
from tests.simulation import advice, judge_erasing, judge_leaks, judge_omissions
from tests.simulation.record import Broken, alerts_counted, lines_of, posts, requests


def so_far(stage):
    """What must hold at every moment."""
    made = posts(stage)
    _no_second_request(stage, made)
    _nothing_told_twice(stage, made)
    _no_alert_counted_twice(stage, made)
    _confirmed_means_evidence(stage, made)
    _unread_is_named(stage, made)
    judge_leaks.posts(stage)
    advice.nothing_private_was_sent(stage)
    judge_erasing.posts(stage)
    judge_omissions.snoozed_lines_sleep(stage, made)
    if stage.tap.endless_waits:
        raise Broken(f"Hung: nothing ended the wait for {stage.tap.endless_waits[0]}.")
    if stage.second_opinion and (failed := [result for result in verify() if not result.holds]):
        raise Broken(f"daybook verify: {failed}")


def settled(stage):
    """The faults have stopped, and nobody has helped yet."""
    asked = Review.objects.open()
    moving = Effect.objects.filter(state__in=["pending", "sending", "uncertain", "rejected"])
    waiting = moving.exclude(post__edition__in=asked.filter(effect__isnull=False).values("effect__post__edition"))
    unread = asked.filter(gap__isnull=False).exclude(gap__kind="lost")
    if (change := stage.record.replacement) and change.is_deleted:
        unread = unread.exclude(gap__bookmark__source__remote_id=change.old)
    if stuck := [*waiting, *Run.objects.filter(state="reading"), *unread]:
        raise Broken(f"Stuck: {stuck}")


def at_the_end(stage):
    """People have cleared the queue too."""
    so_far(stage)
    settled(stage)
    made = posts(stage)
    judge_omissions.nothing_missed(stage, made)
    judge_omissions.snoozed_lines_return(stage, made)
    _doubt_was_shown(stage, made)
    behind = [mark for mark in Bookmark.objects.followed().with_time() if mark.time.timestamp() < stage.time - 2 * DAY]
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
            if stage.model and (post.slug, line.lead) in stage.record.orders.snoozes and "Urgent" in post.words:
                continue  # a snoozed line that turns urgent is news again
            is_marked = "possibly sent before" in line.text and stage.record.forgotten
            sent = [one for one in requests(stage) if one.key in (earlier.key, post.key)]
            if not is_marked and not any(_forgotten_and_hidden(stage, *pair, made) for pair in pairwise(sent)):
                raise Broken(f"Told twice: {line.lead} was news in {earlier.key} and in {post.key}.")


def _no_alert_counted_twice(stage, made):
    record = stage.record
    once = {post.key: post for post in made if post.key not in record.folded and not _is_forgotten(stage, post)}
    for slug, source in record.orders.followed:
        counted = sum(alerts_counted(post.words, source) for post in once.values() if post.slug == slug)
        if counted > (said := sum(one.source == source for one in record.said.values())):
            raise Broken(f"Told twice: {slug} counted {counted} alerts in {source}, which had {said} messages.")


def _confirmed_means_evidence(stage, made):
    real = {(post.key, post.remote_id) for post in made}
    for key, remote_id, evidence in Effect.objects.filter(state="confirmed").values_list(
        "key", "remote_id", "evidence"
    ):
        if not (key in stage.record.attested if evidence == "attested" else (key, remote_id) in real):
            raise Broken(f"No evidence: {key} counts as confirmed by {evidence}.")


def _unread_is_named(stage, made):
    for post in made:
        followed = stage.record.followed_throughout(post)
        latest = post.at + (post.place == "github")  # GitHub gives a comment's time in whole seconds
        for source, start, end in stage.record.outages:
            was_down = start < post.began and latest < end
            is_silent = source not in post.warnings and not _successor_was_given_up(stage, post, source)
            if post.is_post and source in followed and was_down and is_silent:
                raise Broken(f"A quiet day: {post.key} does not say that {source} was unread.")


def _successor_was_given_up(stage, post, source):
    """A person closed the gap of a successor that was never followed. Out of sight, it is like no successor at all."""
    gaps = Gap.objects.filter(job__slug=post.slug, follow__target=f"slack:{source}", bookmark=None)
    return f"{source}-old is archived" in post.words and gaps.exclude(closed_by=None).exists()


def _is_forgotten(stage, write):
    return any(saved - 1 <= write.at <= restored for saved, restored in stage.record.forgotten)


def _doubt_was_shown(stage, made):
    shown = {(review.shown_kind, review.effect.key) for review in stage.reviews if review.effect}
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
