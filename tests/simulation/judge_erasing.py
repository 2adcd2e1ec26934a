"""What must be gone from posts and from the database: vanished messages, and text past the age limit."""

import math

from django.db import connection
from django.db.models import Q

from briefs.models import Post
from ledger.models import Effect, Run
from reconciliation.models import Review
from tests.driver import DAY
from tests.simulation.record import CLOCK_ERROR, RESCAN, Broken, quoted, requests


def posts(stage):
    """Once any edition has read the channel without it, a message is in no request: not in a retry, nor a repost."""
    all_sends = stage.record.sends
    for send in all_sends:
        for said in quoted(stage, send.words):
            if _gone_at(stage, said) < send.at:
                earlier = [one for one in all_sends if one is send or one.at < send.process_began]
                if any(_noticed(stage, said, one, send.at) for one in earlier):
                    raise Broken(f"Still quoted: {said.token} had vanished, and is in {send.key}.")


def database(stage, *, is_settled=False):
    """Just after a pass of the erasing. Once all is settled, every brief has judged and told everything."""
    all_sends, limit = stage.record.sends, stage.time - stage.keep_days * DAY - CLOCK_ERROR
    for where, text in _stored(stage):
        for said in quoted(stage, text):
            if _gone_at(stage, said) < stage.time and any(_noticed(stage, said, one, stage.time) for one in all_sends):
                raise Broken(f"Still stored: {said.token} has vanished, and is in {where}.")
            if said.at < limit and not _may_be_needed(stage, said, limit, all_sends if is_settled else None):
                raise Broken(f"Kept too long: {said.token} is past the age limit, and is in {where}.")


def _stored(stage):
    """Every row of every table, but for the editions that were posted or may have been."""
    with connection.cursor() as cursor:
        for table in sorted(set(connection.introspection.table_names()) - {Effect._meta.db_table, Post._meta.db_table}):
            cursor.execute(f"SELECT * FROM {connection.ops.quote_name(table)}")
            yield table, repr(cursor.fetchall())
    in_doubt = Q(state="sending") | Q(reviews__kind=Review.Kind.UNCERTAIN)
    unposted = Post.objects.exclude(key__in={request.key for request in requests(stage)}).exclude(in_doubt)
    for key, state, *text in unposted.values_list("key", "state", "payload", "rows"):
        yield f"{key} ({state})", repr(text)


def _gone_at(stage, said):
    if not said.source.startswith("#"):
        return math.inf
    return min(said.gone_at, said.at + (stage.slack.retention or math.inf))


def _noticed(stage, said, send, by):
    """Whether this edition claims a whole read of the channel since the message vanished, that no restore undid."""
    record, gone_at = stage.record, _gone_at(stage, said)
    if not send.is_post or send.began < gone_at or said.source in send.warnings:
        return False
    is_replaced = record.replacement and record.replacement.old == said.place and record.replacement.at < send.at
    is_forgotten = any(saved <= send.at and send.began <= restored <= by for saved, restored in record.forgotten)
    is_in_reach = gone_at - said.at < RESCAN
    return is_in_reach and not is_replaced and not is_forgotten and said.source in record.followed_throughout(send)


def _may_be_needed(stage, said, limit, settled_sends):
    record = stage.record
    thread = [other for other in record.said.values() if other.thread == said.thread]
    if getattr(said.handle, "updated_at", 0) >= limit:  # a pull request is as old as its last change
        return True
    if said.token == said.thread and any(other.at >= limit for other in thread):
        return True
    if settled_sends is None:
        with_extra_run = Run.objects.filter(slot=None, state="reading").values_list("job__slug", flat=True)
        setups = {slug: history.latest for slug, history in record.setups.items()}
        running = (one for slug, one in setups.items() if not one.paused or slug in with_extra_run)
        return any(not setup.archived and said.source in setup.includes for setup in running)
    lately = [one for send in settled_sends if send.at > stage.time - 2 * DAY for one in quoted(stage, send.words)]
    is_carried = any(one.thread == said.thread for one in lately)
    return is_carried or (said.kind == "open" and not said.is_gone)
