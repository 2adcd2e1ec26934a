"""A sandbox to fill, and whole processes to time against it."""

import os
import random
import subprocess
import sys
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

import tomli_w

from daybook.sandbox import GitHub, Slack
from tests.benchmarks import peers

HERE = Path(__file__).parent
DAYBOOK = str(Path(sys.executable).with_name("daybook"))
LATENCY = 0.05
HOUR, DAY = 3600, 86400
VOCABULARY = "the deploy of api web is done failing slow after we merged a fix for login cache queue please check logs"
WORDS = VOCABULARY.split()


@dataclass(frozen=True)
class Timing:
    seconds: float
    megabytes: float
    requests: int
    reads: int  # history and reply calls, or GraphQL queries
    output: bytes


class Bench:
    def __init__(self, folder: Path, slack: Slack, github: GitHub):
        self.folder, self.slack, self.github, self.random = folder, slack, github, random.Random(1)
        self.people = [slack.add_person(f"person{n}") for n in range(25)]
        self.channels = []
        self.environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(folder),
            "DAYBOOK_HOME": str(folder / "home"),
            "SLACK_BOT_TOKEN": slack.token,
            "SLACK_API_URL": slack.url,
            "GITHUB_TOKEN": github.token,
            "GITHUB_API_URL": github.url,
        }

    def add_channels(self, count, messages, threads=0, hours=23):
        for _ in range(count):
            self.channels.append(channel := self.slack.add_channel(f"channel{len(self.channels)}"))
            self.chat(channel, messages, threads, hours)

    def chat(self, channel, messages, threads, hours):
        """Of the messages, one in fifty has a watch word and one in fifty is a question. A thread has three replies."""
        parents = set(self.random.sample(range(messages), threads))
        for n in range(messages):
            ago = hours * HOUR * (messages - n) / messages
            ts = self._say(channel, ago)
            for reply in range(3 * (n in parents)):
                self._say(channel, ago * (3 - reply) / 4 if hours < 24 else ago - reply - 1, ts)

    def _say(self, channel, ago, thread_ts=None):
        ending = self.random.choices([" incident", "?", "."], [1, 1, 48])[0]
        text = " ".join(self.random.choices(WORDS, k=self.random.randint(5, 30))) + ending
        return self.slack.say(channel, text, self.random.choice(self.people), ago=ago, thread_ts=thread_ts)

    def add_pulls(self, repositories, pulls):
        for r in range(repositories):
            self.github.add_repository(f"acme/repo{r}")
        for n in range(pulls):
            self.github.open_pull(f"acme/repo{n % repositories}", f"Change {n}", ago=n % 9 * DAY, reviewers=["bo"])

    def apply(self, briefs=1, include="attention", also=()):
        sources = [{"from": f"slack:{channel.id}", "include": include} for channel in self.channels]
        shared = {"schedule": "0 0 * * *", "timezone": "UTC", "watch": ["incident"], "sources": [*sources, *also]}
        own = [{"slug": f"b{n}", "destination": f"slack:{self.slack.add_channel(f'b{n}').id}"} for n in range(briefs)]
        (self.folder / "briefs.toml").write_text(tomli_w.dumps({"defaults": shared, "brief": own}))
        self.daybook("apply", str(self.folder / "briefs.toml"))

    def daybook(self, *args):
        return self.time([DAYBOOK, *args])

    def script(self):
        command = [sys.executable, str(HERE / "script.py"), self.slack.url, self.slack.token]
        return self.time([*command, str(self.folder / "script.db"), *(channel.name for channel in self.channels)])

    def peer(self, name, threads):
        (folder := self.folder / name).mkdir()
        place = {"url": self.slack.url, "token": self.slack.token, "channels": self.channels, "folder": folder}
        timing = self.time(peers.command(name, since=datetime.now(UTC) - timedelta(days=1), threads=threads, **place))
        assert peers.messages_read(name, timing.output) >= sum(len(channel.timeline) for channel in self.channels)
        return timing

    def time(self, command):
        self.slack.requests.clear()
        self.github.requests.clear()
        report, output = self.folder / "report", self.folder / "output"
        with output.open("wb") as out:
            stopwatch = [sys.executable, "-S", str(HERE / "stopwatch.py"), str(report), *command]
            errors = subprocess.run(stopwatch, env=self.environment, stdout=out, stderr=subprocess.PIPE).stderr
        seconds, megabytes, status = map(float, report.read_text().split())
        assert status == 0, (command, output.read_bytes()[-2000:], errors[-2000:])
        reads = len(self.slack.calls("conversations.history", "conversations.replies")) + len(self.github.requests)
        requests = len(self.slack.requests) + len(self.github.requests)
        return Timing(seconds, megabytes, requests, reads, output.read_bytes())
