"""How late a post leaves, and what an idle `daybook serve` costs. Linux only; it takes four minutes.

    python -m tests.benchmarks.service [--briefs N] [--database-url URL_OF_AN_EMPTY_DATABASE]

The idle figures are taken after the slots, when workers have grown and the site has served pages.
"""

import argparse
import os
import re
import tempfile
import time
from datetime import datetime
from pathlib import Path

import tomli_w

from daybook.sandbox import Slack
from tests.benchmarks.bench import LATENCY
from tests.daybook.workers.processes import Server, command, environment, stat, until

SLOTS = 2
IDLE_SECONDS = 60


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--briefs", type=int, default=3)
    parser.add_argument("--database-url", default="")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as home, Slack(latency=LATENCY) as slack:
        env = environment(home, SLACK_API_URL=slack.url, SLACK_BOT_TOKEN=slack.token, DATABASE_URL=options.database_url)
        sources = [slack.add_channel(f"source-{number}") for number in range(5)]
        for source in sources:
            for number in range(200):
                slack.say(source, f"Is change {number} out yet?", ago=300 * number + 60)
        destinations = [slack.add_channel(f"brief-{number}") for number in range(options.briefs)]
        apply(env, "* * * * *", sources, destinations)
        server = Server(env, Path(home, "log"), program=["manage.py"])
        try:
            until(server.is_healthy)
            delays = post_delays(slack, len(destinations))
            print(f"slot to post: {min(delays):.2f} s to {max(delays):.2f} s over {len(delays)} posts")
            apply(env, "0 0 29 2 *", sources, destinations)
            for _ in range(40):
                server.get("/accounts/login/")
            share = idle_share(server)
            print(f"idle: {share:.1%} of a core, {pss(server):.0f} MB PSS in {len(server.family())} processes")
        finally:
            server.kill()


def apply(env, schedule, sources, destinations):
    shared = {"schedule": schedule, "timezone": "UTC", "sources": [f"slack:{source.id}" for source in sources]}
    briefs = [shared | {"slug": channel.name, "destination": f"slack:{channel.id}"} for channel in destinations]
    file = Path(env["DAYBOOK_HOME"], "briefs.toml")
    file.write_text(tomli_w.dumps({"brief": briefs}))
    command(env, "apply", file, check=True)


def post_delays(slack, briefs):
    """From the slot that each post's key names to its arrival, for slots that came while the server was up."""
    first_slot = (time.time() // 60 + 1) * 60

    def delays():
        posts = [call for call in slack.calls("chat.postMessage") if "thread_ts" not in call.args]
        keys = [call.args["metadata"]["event_payload"]["key"] for call in posts]
        slots = [datetime.fromisoformat(key.split("/")[1]).timestamp() for key in keys]
        return [call.at - slot for call, slot in zip(posts, slots, strict=True) if slot >= first_slot]

    until(lambda: len(delays()) >= SLOTS * briefs, 60 * SLOTS + 60)
    return delays()


def idle_share(server):
    def used():  # its own time and that of the children that it has waited for
        return sum(int(ticks) for pid in server.family() for ticks in stat(pid)[11:15]) / os.sysconf("SC_CLK_TCK")

    before = used()
    time.sleep(IDLE_SECONDS)
    return (used() - before) / IDLE_SECONDS


def pss(server):
    reports = (Path(f"/proc/{pid}/smaps_rollup").read_text() for pid in server.family())
    return sum(int(re.search(r"^Pss: +(\d+)", report, re.MULTILINE)[1]) for report in reports) * 1024 / 1e6


if __name__ == "__main__":
    main()
