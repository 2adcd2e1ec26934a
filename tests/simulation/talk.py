"""What people do in the sources."""

from tests.driver import DAY
from tests.simulation.record import Said, quoted
from tests.simulation.stage import MEMBER_IDS

TEXTS = {
    "plain": "{} is blue",  # it must not read as an answer to an earlier question
    "urgent": "{} is urgent",
    "question": "Can anyone help with {}?",
    "mention": f"<@{MEMBER_IDS['ana']}> can you please look at {{}}?",
}
ALERTS = ["Disk full on {}", "Queue too deep on {}", "No answer from {}", "Out of memory on {}"]


def say(stage, channel, kind="plain", parent=None, ago=0):
    number, slack = len(stage.record.said), stage.slack
    token, place = f"m{number}x", slack.channel(channel).id
    if kind == "alert":
        ts = slack.say_as_bot(place, ALERTS[number % len(ALERTS)].format(token))
    else:
        ts = slack.say(place, TEXTS[kind].format(token), thread_ts=parent and parent.handle, ago=ago)
    said = Said(token, channel, place, float(ts), ts, parent.token if parent else token, kind)
    said.visible_at, said.readable_from = stage.time + slack.history_lag, min(stage.time, stage.running_since)
    stage.record.said[token] = said
    return said


def open_pull(stage, repository):
    token = f"p{len(stage.record.said)}x"
    pull = stage.github.open_pull(repository, token, "ana", reviewers=["bo"])
    stage.record.said[token] = Said(token, repository, repository, stage.time, pull, token, "open")


def chatter(world):
    """One thing happens."""
    random, slack = world.random, world.slack
    source = random.choice(world.sources)
    place = slack.channel(source).id if source in world.channels else source
    own = [said for said in world.record.said.values() if said.place == place and not said.is_gone]
    if source not in world.channels:
        return _work_on_pulls(world, source, [said for said in own if said.kind == "open"])
    parents, roll = [said for said in own if said.thread == said.token], random.random()
    recent = [said for said in parents if world.time - said.at < 5 * DAY]
    if source == "#alerts" and (roll < 0.9 or not recent):
        return say(world, source, "alert")
    # Under retention a thread or an edit can vanish before any read, and nothing shows that it was there.
    if roll < 0.55 or not recent or slack.retention:
        return say(world, source, random.choice(["plain", "plain", "urgent", "urgent", "question", "mention"]))
    said = random.choice(recent)
    if roll < 0.8:
        say(world, source, random.choice(["plain", "urgent"]), said if roll < 0.73 else random.choice(parents))
    elif roll < 0.88 and said.kind in ("plain", "urgent"):
        said.kind = "urgent"
        slack.edit(source, said.handle, f"{said.token} is urgent, as of {world.time:.0f}")
    else:
        delete(world, random.choice(own[-5:]))
    return None


def delete(world, said):
    said.gone_at = world.time
    world.slack.delete(said.place, said.handle)
    world.note(f"{said.token} is deleted")


def delete_what_was_quoted(world):
    """Its post may still be pending, or in doubt."""
    lately = [said for send in world.record.sends[-2:] for said in quoted(world, send.words) if not said.is_gone]
    current = {world.slack.channel(name).id for name in world.channels}
    if messages := [said for said in lately if said.place in current]:
        delete(world, world.random.choice(messages))


def thread_of(stage, item):
    """The token of a stored item's thread."""
    handles = {getattr(said.handle, "node_id", said.handle): said for said in stage.record.said.values()}
    return handles[item.remote_id].thread


def _work_on_pulls(world, repository, open_ones):
    roll, github = world.random.random(), world.github
    if roll < 0.35 or not open_ones:
        open_pull(world, repository)
        return
    said = world.random.choice(open_ones)
    if roll < 0.5:
        github.review(said.handle, "bo", world.random.choice(["APPROVED", "CHANGES_REQUESTED"]))
    elif roll < 0.6:
        said.handle.checks = world.random.choice(["FAILURE", "SUCCESS"])
    elif roll < 0.92:
        github.merge(said.handle)
        said.kind, said.at = "merged", said.handle.closed_at
    else:
        github.close(said.handle)
        said.at = said.gone_at = world.time
