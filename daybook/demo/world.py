"""The company that the demo watches: its people, channels and repositories."""

import re
from datetime import timedelta
from html import escape

from daybook.sandbox import GitHub, Slack
from ledger import clock

PEOPLE = {
    "ana": "Ana Ferreira",
    "ben": "Ben Okafor",
    "chloe": "Chloe Martin",
    "dev": "Dev Raman",
    "elif": "Elif Kaya",
    "femi": "Femi Adeyemi",
    "greta": "Greta Lind",
}
ACCOUNTS = ("ana", "ben")
DESTINATION = "platform-daily"
CHANNELS = ("platform-help", "incidents", "deploys", "alerts", "billing-ops")
REPOSITORIES = ("acme/api", "acme/web")
BILLING_RETENTION = timedelta(days=5)


class World:
    """Both services tell the ledger's time, so they move when it is moved. Slack's links lead to `slack_links`."""

    def __init__(self, slack_links: str) -> None:
        self.slack, self.github = Slack(_now).start(), GitHub(_now).start()
        self.slack.team_url = slack_links
        self.slack.history_lag = 1e-6  # too short to notice, but it lets a single message be held back
        self.ids: dict[str, str] = {}
        for name, real_name in PEOPLE.items():
            profile = {"display_name": name.title(), "real_name": real_name}
            self.ids[name] = self.slack.add_person(name, id=person_id(name), real_name=real_name, profile=profile)
        for name in (DESTINATION, *CHANNELS):
            self.slack.add_channel(name, members=list(self.ids.values())).created -= 400 * 86400
        for name in REPOSITORIES:
            self.github.add_repository(name)

    def say(self, channel: str, person: str, text: str, thread: str | None = None) -> str:
        """As typed into Slack, where @ana becomes a mention."""
        marked = re.sub(rf"@({'|'.join(PEOPLE)})\b", self._mention, escape(text, quote=False), flags=re.I | re.A)
        return self.slack.say(channel, marked, self.ids[person], thread_ts=thread)

    def _mention(self, typed: re.Match[str]) -> str:
        return f"<@{self.ids[typed[1].lower()]}>"


def person_id(name: str) -> str:
    return f"U0{name.upper():0<9}"


def _now() -> float:
    return clock.now().timestamp()
