"""Stand-in Slack and GitHub servers on loopback, for the demo and the tests.

    with Slack() as slack:
        eng = slack.add_channel("eng")
        ts = slack.say(eng, "Is the deploy done?", slack.add_person("ana"), ago=3600)
        slack.say(eng, "Yes", thread_ts=ts)
        slack.on("chat.postMessage").apply().hang_up()
        slack.on("conversations.history", skip=1, times=None).rate_limit(30)
        ...  # Point a client at slack.url, with slack.token.
        assert slack.times_posted("deploy") == 1

`Fault` lists what can be scripted. Lasting conditions, such as `slack.history_lag`, are plain attributes.
"""

from briefs.sandbox.faults import Fault
from briefs.sandbox.slack.api import Slack
from briefs.sandbox.slack.channel import Channel
from briefs.sandbox.slack.posts import Post, visible_words
from briefs.sandbox.wire import Request

__all__ = ["Channel", "Fault", "Post", "Request", "Slack", "visible_words"]
