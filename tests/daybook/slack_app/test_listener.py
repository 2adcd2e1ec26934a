"""Real nodes, and what `/healthz` and the alerts say of their listeners."""

import os
import signal

import pytest

from daybook.monitoring import health
from daybook.sandbox import Slack, visible_words
from tests.daybook.slack_app.conftest import control
from tests.daybook.workers import processes
from tests.daybook.workers.processes import until
from tests.driver import HOUR


@pytest.mark.processes
def test_presses_count_on_either_node_after_a_drop_and_a_kill(tmp_path):
    with Slack() as slack:
        tokens = {"SLACK_API_URL": slack.url, "SLACK_BOT_TOKEN": slack.token, "SLACK_APP_TOKEN": slack.app_token}
        env, cyd = processes.environment(tmp_path / "home", **tokens), slack.add_person("cyd")
        slack.say(slack.add_channel("daily"), "the walrus memo", ago=HOUR)
        (tmp_path / "briefs.toml").write_text(
            '[[brief]]\nslug = "ops"\nschedule = "0 9 1 1 *"\ntimezone = "UTC"\ndestination = "slack:#daily"\n'
            'sources = ["slack:#daily"]\nwatch = ["walrus"]\n'
        )
        processes.command(env, "apply", tmp_path / "briefs.toml", check=True)
        processes.command(env, "run", "--extra", "ops", check=True)
        [post] = slack.posts

        def press(label, then):
            message = slack.message(post.channel, post.ts)
            assert slack.sockets.press(post.channel, message, control(message, label), cyd, times=2)
            until(lambda: then in visible_words(slack.message(post.channel, post.ts)))

        nodes = [processes.Server(env, tmp_path / f"{role}.log", role) for role in ("serve", "worker")]
        try:
            until(lambda: len(slack.sockets.connections) == 2 and nodes[0].is_healthy())
            press("Done", then="Undo")
            earlier = set(slack.sockets.connections)
            os.kill(nodes[1].started("Slack listener")[0], signal.SIGKILL)
            slack.sockets.drop()
            until(lambda: len(set(slack.sockets.connections) - earlier) == 2)
            press("Undo", then="Not useful")
            assert not slack.whispers
            assert slack.app_token not in "".join(node.log.read_text() for node in nodes)
        finally:
            for node in nodes:
                node.kill()


def test_healthz_and_an_alert_say_when_no_node_listens(daybook, slack, support, client, settings):
    def later():
        daybook.wait(40)
        health.beat("a")
        health.beat("b")

    settings.DAYBOOK_ALERT_SLACK_USERS = slack.add_person("ada")
    daybook.follow_all(support, schedule="0 9 1 1 *")
    health.note_connection("a", "Slack", "the token is bad")
    later()
    health.note_connection("b", "Slack", "")
    assert client.get("/healthz").status_code == 200

    health.leave("b")
    answer = client.get("/healthz")
    assert (answer.status_code, answer.text) == (503, "The Slack listener is down: the token is bad.\n")
    daybook.run()
    assert slack.times_posted("The Slack listener is down") == 1


def test_killed_node_does_not_count_as_a_listener_that_is_down(daybook):
    health.beat("killed")
    health.note_connection("killed", "Slack", "")
    daybook.wait(60)
    assert health.listeners_down() == {}
