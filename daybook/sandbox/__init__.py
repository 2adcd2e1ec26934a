"""Stand-in Slack, GitHub and model servers on loopback, for the demo and the tests.

    with Slack() as slack, GitHub() as github:
        eng = slack.add_channel("eng")
        ts = slack.say(eng, "Is the deploy done?", slack.add_person("ana"), ago=3600)
        slack.say(eng, "Yes", thread_ts=ts)
        pull = github.open_pull(github.add_repository("acme/api"), "Add retries", "ana", reviewers=["ben"])
        github.review(pull, "ben", "APPROVED")
        pull.checks = "FAILURE"

        slack.on("chat.postMessage").apply().hang_up()
        slack.on("conversations.history", lambda call: call.args["channel"] == eng.id, times=None).rate_limit(30)
        github.on("graphql", skip=1).html(502)

        ...  # Point the clients at slack.url and github.url, with slack.token and github.token.
        assert slack.times_posted("Add retries") == 1

`Fault` lists what can be scripted. Lasting conditions, such as `slack.history_lag`, are plain attributes.
"""

from daybook.sandbox.faults import Fault
from daybook.sandbox.github.api import GitHub
from daybook.sandbox.github.records import Comment, Issue, PullRequest, Repository
from daybook.sandbox.model import Model
from daybook.sandbox.slack.api import Slack
from daybook.sandbox.slack.channel import Channel
from daybook.sandbox.slack.posts import Post, visible_words
from daybook.sandbox.wire import Request

__all__ = [
    "Channel",
    "Comment",
    "Fault",
    "GitHub",
    "Issue",
    "Model",
    "Post",
    "PullRequest",
    "Repository",
    "Request",
    "Slack",
    "visible_words",
]
