"""Nothing is silently missed: what each brief owed, against what it posted and what people gave up."""

import math

from tests.driver import DAY, HOUR
from tests.simulation.advice import was_openly_left_out
from tests.simulation.record import CLOCK_ERROR, RESCAN, Broken, alerts_counted, lines_of

LONGEST_FREEZE = 3 * DAY  # for which a worker may go on with rules that have been changed


def nothing_missed(stage, made):
    """An alert is counted, not named. So as many may lack a line as the brief's posts have counted."""
    record = stage.record
    for (slug, source), added in record.orders.followed.items():
        texts = [post.words for post in made if post.slug == slug] + record.given_up[slug]
        lines = [line for text in texts for line in lines_of(text)]
        counted = sum(alerts_counted(text, source) for text in texts)
        for said in record.said.values():
            if said.source != source or not _is_owed(stage, slug, said, added):
                continue
            if any(_tells(record, line, said) for line in lines) or _lost_openly(stage, slug, said):
                continue
            is_asked_of_reader = said.kind == "mention" and all(one.reader for one in _setups(stage, slug, said))
            if not is_asked_of_reader and was_openly_left_out(stage, said, texts):
                continue
            # Only a move back made it owed, and a person then answered for that span.
            if said.at < added - DAY + CLOCK_ERROR and any(
                gap.closed_by_id and _is_over(gap, said) for gap in _gaps(stage, slug, said)
            ):
                continue
            counted -= 1
            if counted < 0 or not any(setup.includes[source] == "alerts" for setup in _setups(stage, slug, said)):
                raise Broken(f"Silently missed: {slug} never told {said}.")


def snoozed_lines_return(stage, made):
    """A line that still waits when its snooze ends is told again."""
    record = stage.record
    for (slug, token), snooze in record.orders.snoozes.items():
        said = record.said[token]
        is_there = not stage.slack.retention and not record.is_in_deleted_channel(said)
        if snooze.wakes == math.inf or not is_there or not _still_waits(stage, slug, said):
            continue
        texts = [post.words for post in made if post.slug == slug and post.at > snooze.at]
        lines = [line for text in texts + record.given_up[slug][snooze.given_up :] for line in lines_of(text)]
        if was_openly_left_out(stage, said, texts):
            continue
        if not any(line.lead and record.said[line.lead].thread == said.thread for line in lines):
            raise Broken(f"Never woke: {slug} did not tell {token} again after its snooze.")


def snoozed_lines_sleep(stage, made):
    """A message's line stays away. A pull request's returns when its turn changes."""
    for (slug, token), snooze in stage.record.orders.snoozes.items():
        asleep = [post for post in made if snooze.at < post.began and post.at < snooze.wakes - CLOCK_ERROR]
        for post in (post for post in asleep if post.slug == slug and token[0] == "m"):
            if any(line.lead == token and "still waiting" in line.text for line in lines_of(post.words)):
                raise Broken(f"Not hidden: {token} is snoozed, and is in {post.key}.")


def _setups(stage, slug, said):
    """All by which the brief may have judged it."""
    setups = stage.record.setups[slug].during(said.at - LONGEST_FREEZE, math.inf)
    return [setup for setup in setups if said.source in setup.includes]


def _is_owed(stage, slug, said, added):
    orders, start = stage.record.orders, added - DAY + CLOCK_ERROR
    start = min(start, orders.moved_back.get((slug, said.place), start))
    if said.is_gone or said.at <= max(start, orders.moved_over.get((slug, said.place), 0)):
        return False
    if said.kind == "open":
        return stage.time - said.at < 20 * DAY  # an older one may have been idle whenever it was looked at
    return all(
        said.kind == "urgent"
        or (include := setup.includes[said.source]) == "all"
        or (include == "alerts" and said.token == said.thread)
        or _asks(stage, setup, said)
        for setup in _setups(stage, slug, said)
    )


def _asks(stage, setup, said):
    """Whether it waits for an answer, by these rules. Any reply may be one."""
    include = setup.includes[said.source]
    if said.kind == "mention" and setup.reader:
        return True
    if said.token != said.thread or any(one.thread == said.token != one.token for one in stage.record.said.values()):
        return False
    if include == "questions":
        return said.kind != "alert"
    return include == "attention" and said.kind == "question" and not setup.reader


def _still_waits(stage, slug, said):
    if said.is_gone or said.kind in ("open", "merged", "urgent"):
        return said.kind == "open" and not said.is_gone
    return all(_asks(stage, setup, said) for setup in _setups(stage, slug, said))


def _tells(record, line, said):
    if line.lead == said.token:
        return said.kind != "merged" or "merged" in line.text
    lead, latest = record.said.get(line.lead), record.said.get(line.latest)
    if lead and not latest and "latest from someone" in line.text:  # the latest reply is erased, so it has no quote
        is_followed = any(one.thread == said.thread and one.at > said.at for one in record.said.values())
        return lead.thread == said.thread and lead.at <= said.at and is_followed
    return latest and latest.thread == said.thread and (lead.at if lead else 0) <= said.at <= latest.at


def _gaps(stage, slug, said):
    """Those of its source that the brief's people were shown."""
    for gap in (review.gap for review in stage.reviews if review.gap and review.job.slug == slug):
        if (gap.bookmark and gap.bookmark.source.remote_id == said.place) or (
            gap.source_name == said.source and not (gap.bookmark and said.source.startswith("#"))
        ):
            yield gap


def _is_over(gap, said):
    return gap.start.timestamp() <= said.visible_at and said.at <= gap.end.timestamp()


def _lost_openly(stage, slug, said):
    """Retention took it or its channel ended, and people were shown a gap over it or nothing could show the loss."""
    kept, change = stage.slack.retention, stage.record.replacement
    has_ended = change and change.old == said.place
    if not said.source.startswith("#") or not (kept or has_ended):
        return False
    awaits_the_sweep = has_ended and said.at - stage.record.said[said.thread].at > RESCAN
    for gap in _gaps(stage, slug, said):
        ends_its_reading = awaits_the_sweep and gap.closed_by_id and gap.end.timestamp() > change.at
        if ends_its_reading or (_is_over(gap, said) and (gap.kind == "lost" or gap.closed_by_id)):
            return True
    if not kept or stage.declared_retention:
        return False
    calls = [call for call in stage.slack.calls("conversations.history") if call.args["channel"] == said.place]
    reads = [call.at for call in calls if id(call) not in stage.slack.refused]
    before = [at for at in reads if at < said.visible_at][-8:]  # some of them may have failed
    others = [other for other in stage.record.said.values() if other.place == said.place]
    nothing_to_vanish = any(not any(at - kept < one.at and one.visible_at < at for one in others) for at in before)
    under_an_hour = any(kept < after - at <= kept + HOUR + CLOCK_ERROR for at in before for after in reads)
    return not before or nothing_to_vanish or under_an_hour
