"""A real `daybook run`, ended with `kill -9` while the service holds one of its requests."""

import signal
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import pytest
import time_machine

from daybook.reports.verify import verify
from tests.crashes.test_sweep import exhaustive
from tests.daybook.workers.processes import ROOT
from tests.daybook.workers.test_processes import RARELY, daybook, env  # noqa: F401
from tests.driver import HOUR

pytestmark = pytest.mark.processes


@pytest.fixture
def killed(daybook, env, slack, support, monkeypatch):  # noqa: F811
    """Run until the fault strikes, and again two minutes later. False if it never struck."""
    daybook.follow_all(support, schedule=RARELY, max_lines=1)
    monkeypatch.setattr("ledger.clock.database_now", lambda: datetime.now(UTC))

    def run(fault, *, applied):
        def kill():
            process.kill()
            process.wait()

        (fault.after if applied else fault.hang_up().before)(kill)
        argv = [sys.executable, "manage.py", "run"]
        process = subprocess.Popen(argv, cwd=ROOT, env=env, stdout=subprocess.DEVNULL)
        was_killed = process.wait(120) == -signal.SIGKILL
        slack.heal()
        with time_machine.travel(datetime.now(UTC) + timedelta(minutes=2)):
            daybook.run()
        assert all(result.holds for result in verify())
        return was_killed

    return run


@pytest.mark.parametrize("skip", [0, pytest.param(1, marks=exhaustive)], ids=["post", "reply"])
@pytest.mark.parametrize("applied", [True, False])
def test_process_killed_during_the_send_never_sends_again(daybook, slack, support, killed, applied, skip):  # noqa: F811
    words = ["for the post", "for the reply"]
    for text in words:
        slack.say(support, text, ago=HOUR)
    assert killed(slack.on("chat.postMessage", skip=skip), applied=applied)
    assert [slack.times_posted(text) for text in words] == ([1, 1] if applied else [skip, 0])
    assert [review.shown_kind for review in daybook.reviews()] == ([] if applied else ["uncertain_post"])


@exhaustive
@pytest.mark.parametrize("skip", [0, 1], ids=["reading", "looking first"])
def test_process_killed_before_the_send_is_made_up_for(daybook, slack, support, killed, skip):  # noqa: F811
    slack.say(support, "the news", ago=HOUR)
    assert killed(slack.on("conversations.history", skip=skip), applied=True)
    assert (slack.times_posted("the news"), daybook.reviews()) == (1, [])
