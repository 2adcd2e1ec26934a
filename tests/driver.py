"""Drives Daybook through its commands, in this process."""

import io
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import tomli_w
from django.contrib.auth.models import User
from django.core.management import CommandError, call_command

from briefs.models import Edition
from daybook.workers import agenda
from ledger.models import Actor, Bookmark, Door, Membership, Team
from reconciliation.models import Review

MONDAY = datetime(2027, 6, 7, 9, 0, 5, tzinfo=UTC)
MINUTE, HOUR, DAY = 60, 3600, 86400


@dataclass
class Result:
    status: int
    output: str


class Daybook:
    def __init__(self, slack, clock, folder):
        self.slack, self.clock, self.folder = slack, clock, folder
        self.destination = slack.add_channel("daily")

    def __call__(self, *args):
        output, status = io.StringIO(), 0
        try:
            call_command(*map(str, args), stdout=output, stderr=output)
        except CommandError as error:
            output.write(str(error))
            status = error.returncode
        except SystemExit as stop:
            status = stop.code
        return Result(status, output.getvalue())

    def apply(self, *briefs, **one):
        """Each brief is `ops`, daily at 09:00 UTC into #daily, unless it says otherwise."""
        usual = {"slug": "ops", "schedule": "0 9 * * *", "timezone": "UTC", "destination": "slack:#daily"}
        path = self.folder / "briefs.toml"
        path.write_text(tomli_w.dumps({"brief": [usual | brief for brief in briefs or [one]]}))
        result = self("apply", path)
        assert result.status == 0, result.output

    def follow_all(self, *channels, **options):
        """A brief in which every message of these channels earns a line."""
        self.apply(sources=[{"from": f"slack:{channel.id}", "include": "all"} for channel in channels], **options)

    def run(self, *args):
        return self("run", *args).status

    def wait(self, seconds):
        self.clock.shift(timedelta(seconds=seconds))

    def run_tomorrow(self):
        self.wait(DAY)
        return self.run()

    def work(self):
        """What the clock and the workers do, until nothing is due."""
        while due := agenda.claim_due():
            for name, ids in due:
                agenda.perform(name, ids)

    def person(self, name, role="member", team="ops"):
        user = User.objects.create_user(name, is_superuser=role == "admin", is_staff=role == "admin")
        if role != "admin":
            Membership.objects.create(user=user, role=role, team=Team.objects.get_or_create(slug=team)[0])
        return Actor(user, Door.WEB)

    def edition(self, slug="ops"):
        """The newest one's state and evidence."""
        newest = Edition.objects.filter(brief__slug=slug).latest("pk")
        return newest.state, newest.posts.filter(part="post").values_list("evidence", flat=True).first() or None

    def bookmark(self, source_name="#support", slug="ops"):
        return Bookmark.objects.with_time().get(job__slug=slug, source__name=source_name)

    def reviews(self, kind=None):
        return [review for review in Review.objects.open() if kind in (None, review.shown_kind)]
