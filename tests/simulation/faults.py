"""What goes wrong. A scripted answer or an interruption is counted only when it strikes."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

from daybook.database import backups
from tests.driver import DAY, HOUR, MINUTE
from tests.simulation import channels, people, talk
from tests.simulation.record import UNCLEAR_ERROR, posts
from tests.simulation.stage import empty_database
from tests.simulation.tap import is_send

UNCLEAR_ANSWERS = {
    "request lost": lambda call: call.hang_up(),
    "answer lost": lambda call: call.apply().hang_up(),
    "answer cut off": lambda call: call.cut_off(),
    "error, not applied": lambda call: call.status(503),
    "error, applied": lambda call: call.apply().html(502),
    "applied late": lambda call: call.apply_late(),
}


def _script(world, service, name, what, answer, **options):
    def strike():
        world.struck(f"{what} ({'send' if name.endswith(('Message', 'create')) else 'read'})", name)

    answer(service.on(name, **options)).before(strike)


def _slow_answers(world):
    return {
        "answer trickles": lambda call: world.trickle(call, world.random.choice(["headers", "body"])),
        "answer slow": lambda call: call.after(lambda: world.wait(12)),
    }


def spoil_a_send(world):
    random, to_github = world.random, world.random.choice(list(world.briefs.values()))["destination"][0] == "g"
    answers = UNCLEAR_ANSWERS | {"rate limit": lambda call: call.rate_limit(random.choice([5, 60, HOUR]))}
    answers |= _slow_answers(world)
    if not to_github:
        answers["unclear error"] = lambda call: call.apply().error(UNCLEAR_ERROR)
        answers["rejected"] = lambda call: call.error("restricted_action")
    service, name = (world.github, "comments.create") if to_github else (world.slack, "chat.postMessage")
    what, answer = random.choice(list(answers.items()))
    _script(world, service, name, what, answer, skip=random.choice([0, 0, 1]))
    if random.random() < 0.4:
        lag(world)


def spoil_a_read(world):
    random = world.random
    calls = [(world.slack, name) for name in ("conversations.history",) * 3 + ("conversations.replies", "auth.test")]
    calls += [(world.github, name) for name in ("graphql", "graphql", "comments.list") if world.has_github]
    calls += [(world.slack, name) for name in ("conversations.members", "users.conversations") if world.has_private]
    answers = _slow_answers(world) | {
        "request lost": lambda call: call.hang_up(),
        "answer cut off": lambda call: call.cut_off(),
        "error page": lambda call: call.html(),
        "empty answer": lambda call: call.answer({"ok": True}),
        "rate limit": lambda call: call.rate_limit(random.choice([5, 60, HOUR])),
    }
    options = {"skip": random.randrange(3), "times": random.choice([1, 2, 2, 4])}
    _script(world, *random.choice(calls), *random.choice(list(answers.items())), **options)


def _condition(world, what, thing, attribute, value, seconds, unread=()):
    """Set a switch for a while."""
    if (usual := getattr(thing, attribute)) == value or (id(thing), attribute) in world.switched:
        return
    setattr(thing, attribute, value)
    world.switched.add((id(thing), attribute))
    world.struck(what, f"{', '.join(unread)} for {seconds / HOUR:.1f} h")
    spans = world.record.begin_outage(unread, world.time)

    def end():
        setattr(thing, attribute, usual)
        world.switched.remove((id(thing), attribute))
        for span in spans:
            span[2] = world.time

    world.later(seconds, end)


def lag(world):
    seconds = world.random.choice([30, 5 * MINUTE, 2 * HOUR, 30 * HOUR])
    _condition(world, "lagging history", world.slack, "history_lag", seconds, 3 * HOUR)
    if world.has_github:
        _condition(world, "lagging comments", world.github, "comment_lag", seconds, 3 * HOUR)


def outage(world):
    random, slack = world.random, world.slack
    source, seconds = random.choice(world.sources), random.choice([MINUTE, HOUR, DAY, 3 * DAY, 9 * DAY])
    is_slack, roll = source.startswith("#"), random.random()
    if roll < 0.3:
        unread = [other for other in world.sources if other.startswith("#") == is_slack]
        _condition(world, "dead token", slack if is_slack else world.github, "dead_token", True, seconds, unread)
    elif roll < 0.5:
        _condition(world, "destination shut", slack.channel("daily"), "is_member", False, seconds)
    elif is_slack:
        _condition(world, "source shut", slack.channel(source), "is_member", False, seconds, [source])
    else:
        _condition(world, "source shut", world.github.repository(source), "is_hidden", True, seconds, [source])


def step_the_clock(world):
    world.clock_error = world.random.choice([0, 0, -3, 3, -90, 90, -20 * MINUTE, 20 * MINUTE])
    world.struck("clock stepped", f"to {world.clock_error:+} s")


def delete_a_post(world):
    if recent := [post for post in posts(world)[-2:] if post.is_there]:
        post = world.random.choice(recent)
        if post.place == "github":
            world.github.delete(world.github.nodes[f"IC_{post.remote_id}"])
        else:
            world.slack.delete(post.place, post.remote_id)
        world.struck("post deleted", post.key)


def back_up(world):
    """And restore it some days later."""
    folder = Path(world.enter_context(tempfile.TemporaryDirectory()))
    backups.back_up(folder / "backup", replace=False)
    then, orders, briefs = world.time, world.record.copy_of_orders(), dict(world.briefs)
    world.awaits_restore = True
    world.note("a backup is made")

    def restore():
        world.keep_reviews()
        empty_database()
        backups.restore(folder / "backup")
        world.record.forgotten.append((then, world.time))
        world.record.orders, world.briefs, world.awaits_restore = orders, briefs, False
        for raw in briefs.values():
            world.record.configured(raw, world.time)
        world.struck("backup restored")

    world.later(world.random.choice([HOUR, DAY, 2 * DAY, 4 * DAY]), restore, between_processes=True)


@dataclass
class Interruption:
    """Listens to one process, and strikes it once: so many points after its start, or after it comes to a send."""

    world: object
    countdown: int
    waits_for_send: bool

    @classmethod
    def some(cls, world):
        at_send = world.random.random() < 0.3
        return cls(world, world.random.randrange(4 if at_send else 75), at_send)

    def __call__(self, point, path):
        self.waits_for_send &= not is_send(path)
        if self.waits_for_send:
            return
        self.countdown -= 1
        if self.countdown != -1:
            return
        world = self.world
        what = "crash" if point == "commit" else world.random.choice(["crash", "overtaken", "frozen", "frozen", "busy"])
        world.struck(what, f"at {point} {path}")
        if what == "crash":
            world.tap.crash()
        world.tap.as_process(lambda: self._meanwhile(what), None)
        world.note("the interrupted worker goes on")

    def _meanwhile(self, what):
        world, random = self.world, self.world.random
        if what == "frozen":
            world.pass_time(random.choice([25, 70, 100, 11 * MINUTE, 40 * MINUTE, 25 * HOUR]))
        if random.random() < 0.5:
            talk.chatter(world)
        if what != "busy":
            world.process()
        for _ in range(random.randrange(3) + (what == "busy")):
            people.act(world)
        if random.random() < 0.4:
            world.process()


BEFORE_A_WAKE = [
    *[spoil_a_send] * 12,
    *[spoil_a_read] * 6,
    *[outage, outage, lag, step_the_clock, delete_a_post] * 2,
    channels.make_anew,
]
