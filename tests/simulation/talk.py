"""What people do in the sources."""

from tests.driver import DAY
from tests.simulation.record import Said

TEXTS = {"plain": "{} is done", "urgent": "{} is urgent", "question": "Can anyone help with {}?"}


def say(stage, channel, kind="plain", parent=None, ago=0):
    token, slack = f"m{len(stage.record.said)}x", stage.slack
    ts = slack.say(channel, TEXTS[kind].format(token), thread_ts=parent and parent.handle, ago=ago)
    thread = parent.token if parent else token
    said = Said(token, channel, float(ts), ts, thread, kind, visible_at=stage.time + slack.history_lag)
    stage.record.said[token] = said
    return said


def open_pull(stage, repository):
    token = f"p{len(stage.record.said)}x"
    pull = stage.github.open_pull(repository, token, "ana", reviewers=["bo"])
    stage.record.said[token] = Said(token, repository, stage.time, pull, token, "open")


def chatter(world):
    """One thing happens."""
    random, slack = world.random, world.slack
    source = random.choice(world.sources)
    own = [said for said in world.record.said.values() if said.source == source and not said.is_gone]
    if not source.startswith("#"):
        return _work_on_pulls(world, source, [said for said in own if said.kind == "open"])
    parents, roll = [said for said in own if said.thread == said.token], random.random()
    recent = [said for said in parents if world.time - said.at < 5 * DAY]
    # Under retention a thread or an edit can vanish before any read, and nothing shows that it was there.
    if roll < 0.55 or not recent or slack.retention:
        return say(world, source, random.choice(["plain", "plain", "urgent", "urgent", "question"]))
    said = random.choice(recent)
    if roll < 0.83:
        say(world, source, random.choice(["plain", "urgent"]), said if roll < 0.76 else random.choice(parents))
    elif roll < 0.93 and said.kind != "question":
        said.kind = "urgent"
        slack.edit(source, said.handle, f"{said.token} is urgent, as of {world.time:.0f}")
    else:
        said = random.choice(own[-5:])
        said.is_gone = True
        slack.delete(source, said.handle)
    return None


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
        said.is_gone = True
