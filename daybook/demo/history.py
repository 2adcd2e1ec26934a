"""The demo's month: the real pipeline, run against the sandbox while the ledger's clock is moved through it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, time, timedelta
from functools import partial
from pathlib import Path

from django.contrib.auth.models import User

from briefs.config import editing
from briefs.models import Brief
from daybook.config import file, jobs
from daybook.demo import chatter
from daybook.demo.mailer import Shop
from daybook.demo.world import BILLING_RETENTION, DESTINATION, World, person_id
from daybook.sandbox import Fault, PullRequest
from daybook.sandbox.slack.channel import to_micros
from daybook.web.accounts import people
from daybook.workers import agenda
from ledger import clock, runs, schedule
from ledger.models import Actor, Door, Membership
from reconciliation import decisions
from reconciliation.models import Review

DAYS = 22
LAST_DAY, MISSED_DAY = DAYS - 1, 7
AFTERMATH = timedelta(minutes=15)  # the last slot lies at least this far back, to leave room for what follows it
SOONER_THAN_SWEEPS = agenda.WORK.keys() - {"sweep"}  # nobody edits an old message here, so sweeps can wait

Step = tuple[datetime, Callable[[], object]]


def make(world: World, shop: Shop) -> None:
    month = Month(world, shop, clock.now())
    with _moved_clock() as move_to:
        for moment, act in sorted(month.steps(), key=lambda step: step[0]):
            move_to(moment)
            act()


@contextmanager
def _moved_clock() -> Iterator[Callable[[datetime], None]]:
    """It keeps ticking, and after its first move it never goes back."""
    real_now, behind = clock.read, timedelta.max

    def move_to(moment: datetime) -> None:
        nonlocal behind
        behind = min(behind, real_now() - moment)
        clock.read = lambda: real_now() - behind

    try:
        yield move_to
    finally:
        clock.read = real_now


class Month:
    def __init__(self, world: World, shop: Shop, end: datetime) -> None:
        self.world, self.slack, self.github, self.end = world, world.slack, world.github, end
        described = file.load(Path(__file__).with_name("briefs.toml"))
        self.specs, self.jobs, self.shop = described.briefs, described.jobs, shop
        team = Brief(schedule=self.specs[0].schedule, timezone=self.specs[0].timezone)
        self.zone, last = team.zone, end - AFTERMATH
        slots = schedule.slots_after(team.schedule, team.zone, last - timedelta(days=2 * DAYS))
        self.slots = [slot for slot in (next(slots) for _ in range(2 * DAYS)) if slot <= last][-DAYS:]
        self.threads: dict[int, str] = {}

    def at(self, day: int, on_the_clock: str) -> datetime:
        date = self.slots[day].astimezone(self.zone).date()
        return datetime.combine(date, time.fromisoformat(on_the_clock), self.zone).astimezone(UTC)

    def steps(self) -> Iterator[Step]:
        yield self.at(0, "08:30"), self.set_up
        yield from self.talk()
        yield from self.pull_requests()
        yield from self.mishaps()
        for day, slot in enumerate(self.slots):
            if day != MISSED_DAY:
                yield slot, work
                yield slot, partial(self.shop.sell_and_mail, "lose" if day == LAST_DAY else "")
            yield slot - timedelta(minutes=1), runs.record_missed

    def set_up(self) -> None:
        shell = Actor(None, Door.SHELL)
        ana, ben = people.add("ana", shell), people.add("ben", shell)
        people.set_admin(ana, True, shell)
        team = people.team_called("platform", _as("ana"))
        for person in (ana, ben):
            people.set_role(person, team, Membership.Role.MEMBER, _as("ana"))
            people.set_slack_id(person, person_id(person.username), _as("ana"))
        for spec in self.specs:
            editing.save(spec, _as("ana"))
        for job in self.jobs:
            jobs.save(job, _as("ana"))

    def talk(self) -> Iterator[Step]:
        for thread, (day, on_the_clock, channel, author, text, *replies) in enumerate(chatter.THREADS):
            for minutes, person, words in [(0, author, text), *replies]:
                moment = self.working_time(day, on_the_clock, minutes)
                yield moment, partial(self.say, thread, channel, person, words)
        for day, on_the_clock, text, times in chatter.ALERTS:
            for repeat in range(times):
                moment = self.at(day, on_the_clock) + timedelta(minutes=4 * repeat)
                yield moment, partial(self.slack.say_as_bot, "alerts", text)
        for day, on_the_clock, channel, author, text, attachment in chatter.ATTACHED:
            post = partial(self.slack.say, channel, text, person_id(author), attachments=[attachment])
            yield self.at(day, on_the_clock), post
        for day, on_the_clock, channel, form, author, text in chatter.FORMS:
            yield self.at(day, on_the_clock), partial(self.slack.submit_form, channel, form, person_id(author), text)
        for day, on_the_clock, channel, subject, body in chatter.EMAILS:
            yield self.at(day, on_the_clock), partial(self.slack.send_email, channel, subject, body)

    def working_time(self, day: int, on_the_clock: str, minutes_later: int) -> datetime:
        """Weekends do not count, so the story is the same whichever day the demo starts on."""
        midnight = self.at(day, "00:00")
        later = self.at(day, on_the_clock) - midnight + timedelta(minutes=minutes_later)
        return self.at(day + later.days, "00:00") + timedelta(seconds=later.seconds)

    def say(self, thread: int, channel: str, person: str, text: str) -> None:
        self.threads.setdefault(thread, self.world.say(channel, person, text, self.threads.get(thread)))

    def pull_requests(self) -> Iterator[Step]:
        for repository, number, title, author, added, removed, *steps in chatter.PULLS:
            fields = {"number": number, "additions": added, "deletions": removed, "checks": "SUCCESS"}
            yield self.at(*steps[0][:2]), partial(self.open_pull, repository, title, author, fields)
            for day, on_the_clock, what, who in steps:
                yield self.at(day, on_the_clock), partial(self.move_pull, repository, number, what, who)

    def open_pull(self, repository: str, title: str, author: str, fields: dict[str, object]) -> None:
        self.github.open_pull(repository, title, author, ago=0, mergeable="MERGEABLE", requires_review=True, **fields)

    def move_pull(self, repository: str, number: int, what: str, who: str) -> None:
        pull = self.github.repository(repository).issues[number]
        assert isinstance(pull, PullRequest)
        match what:
            case "open" | "ask" if who:
                self.github.request_review(pull, who)
            case "approve" | "object":
                self.github.review(pull, who, "APPROVED" if what == "approve" else "CHANGES_REQUESTED")
            case "fail" | "pass":
                self.github.push(pull)
                pull.checks, pull.mergeable = "FAILURE" if what == "fail" else "SUCCESS", "MERGEABLE"
            case "stack":
                below = pull.repository.issues[int(who)]
                assert isinstance(below, PullRequest)
                pull.base = below.head
            case "merge":
                self.github.merge(pull)

    def mishaps(self) -> Iterator[Step]:
        slack, at = self.slack, self.at
        # An answer is lost, and a read-back finds the post.
        yield at(3, "08:59"), lambda: self.next_post(DESTINATION).apply().hang_up()
        # A post is lost, and two people agree to send it again.
        yield at(13, "08:59"), lambda: self.next_post(DESTINATION).hang_up()
        yield at(13, "09:01"), work
        yield at(13, "09:20"), partial(_ask_for_repost, "ana", "Nothing in the channel this morning.")
        yield at(13, "09:26"), lambda: decisions.vote(_doubt(), _as("ben"), "I can't see it either.", approves=True)
        yield at(13, "09:26"), work
        # The bot is out of one channel for longer than Slack keeps its messages, and still out of another.
        yield at(15, "12:00"), partial(setattr, slack.channel("billing-ops"), "is_member", False)
        yield at(20, "11:00"), self.return_to_billing
        yield at(20, "11:01"), work
        yield at(20, "17:30"), partial(setattr, slack.channel("deploys"), "is_member", False)
        # On the last morning the team's post is lost. Ana's arrives unanswered, and Slack's history leaves it out.
        yield at(LAST_DAY, "08:59"), lambda: self.next_post(DESTINATION).hang_up()
        yield at(LAST_DAY, "08:59"), lambda: self.next_post(person_id("ana")).apply().after(self.hide_post).hang_up()
        yield at(LAST_DAY, "09:01"), work
        yield at(LAST_DAY, "09:05"), work
        yield self.end - AFTERMATH / 2, partial(_ask_for_repost, "ben", "I looked in the channel, and it isn't there.")

    def next_post(self, channel: str) -> Fault:
        channel_id = self.slack.channel(channel).id
        return self.slack.on("chat.postMessage", lambda call: call.args["channel"] == channel_id)

    def hide_post(self) -> None:
        channel = self.slack.channel(person_id("ana"))
        channel.lagging_until[to_micros(self.slack.posts_in(channel)[-1].ts)] = float("inf")

    def return_to_billing(self) -> None:
        channel = self.slack.channel("billing-ops")
        channel.is_member = True
        for message in reversed(self.slack.messages(channel)):
            if float(message["ts"]) < self.slack.now() - BILLING_RETENTION.total_seconds():
                self.slack.delete(channel, message["ts"])


def work() -> None:
    """What the clock and the workers would do, until nothing is due."""
    while due := agenda.claim_due(SOONER_THAN_SWEEPS):
        for name, ids in due:
            agenda.perform(name, ids)


def _as(name: str) -> Actor:
    return Actor(User.objects.get(username=name), Door.WEB)


def _doubt() -> Review:
    return Review.objects.open().get(kind=Review.Kind.UNCERTAIN, job__slug="platform")


def _ask_for_repost(name: str, reason: str) -> None:
    decisions.retry(_doubt(), _as(name), reason)
