"""The real Socket Mode client against the sandbox. What it stores is acted on in the test's own thread."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection

from briefs.connectors.slack.app import App
from briefs.connectors.slack.socket_mode import Socket
from daybook.sandbox import visible_words
from daybook.sandbox.slack.socket_mode import controls_of
from daybook.slack_app import envelopes, listener
from tests.daybook.workers.processes import until


def control(view, label, beside=""):
    """The first with this label, in a block that has these words."""
    blocks = [block for block in view["blocks"] if beside in visible_words({"blocks": [block]})]
    return next((one for block in blocks for one in controls_of(block) if one.label.startswith(label)), None)


class People:
    """What people do in Slack, and all that the listener then does."""

    def __init__(self, slack):
        self.slack, self.app = slack, App()

    def work(self):
        while listener.act_on_next(self.app):
            pass
        listener.Showing(self.app).look()

    def now_shown(self, post):
        return self.slack.message(post.channel, post.ts)

    def press(self, post, label, user, beside="", *, as_seen=None, times=1, **forged):
        message = as_seen or self.now_shown(post)
        chosen = control(message, label, beside)._replace(**forged)
        assert self.slack.sockets.press(post.channel, message, chosen, user, times)
        self.work()

    def open_home(self, user):
        assert self.slack.sockets.open_home(user)
        self.work()
        return visible_words(self.slack.homes[user]) if user in self.slack.homes else None

    def press_home(self, label, user, **typed):
        assert self.slack.sockets.press_home(control(self.slack.homes[user], label), user, typed)
        self.work()
        return visible_words(self.slack.homes[user])

    def last_whisper(self):
        return self.slack.whispers[-1].words


@pytest.fixture(scope="module")
def sockets():
    """Closing one waits for the library's threads, so they are all closed together."""
    opened = []
    yield opened
    with ThreadPoolExecutor(max(len(opened), 1)) as pool:
        list(pool.map(Socket.close, opened))


@pytest.fixture
def people(daybook, slack, settings, sockets):
    def store(key, press):
        try:
            envelopes.store(key, press)
        finally:
            connection.close()

    settings.SLACK_APP_TOKEN = slack.app_token
    sockets.append(socket := Socket(store))
    socket.connect()
    until(lambda: slack.sockets.connections)
    yield People(slack)
    socket.auto_reconnect_enabled = False
