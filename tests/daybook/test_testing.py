"""The test kit, on our own connectors and on faulty ones."""

import pytest

from briefs.connectors.email.connector import Mailbox
from briefs.connectors.slack.connector import Slack
from daybook import testing
from ledger.errors import Trouble
from reconciliation.destination import NotApplied, Sent, Unknown
from tests import mail_server
from tests.driver import HOUR


class TestSlackDestination(testing.DestinationTests):
    target, outside_target = "slack:#daily", "slack:#partners"

    @pytest.fixture(autouse=True)
    def service(self, slack):
        self.slack, self.daily = slack, slack.add_channel("daily")
        slack.add_channel("partners", is_ext_shared=True)

    def received(self):
        return [testing.NEWS] * self.slack.times_posted(testing.NEWS)

    def lose_next_answer(self):
        self.slack.on("chat.postMessage").apply().hang_up()

    def refuse_next_post(self):
        self.slack.on("chat.postMessage").error("restricted_action")


class TestGitHubDestination(testing.DestinationTests):
    target, outside_target = "github:acme/ops#1", "github:acme/site#1"

    @pytest.fixture(autouse=True)
    def service(self, github):
        self.github = github
        github.open_issue(github.add_repository("acme/ops"), "Briefs")
        github.open_issue(github.add_repository("acme/site", is_private=False), "Briefs")

    def received(self):
        return [testing.NEWS] * self.github.times_posted(testing.NEWS)

    def lose_next_answer(self):
        self.github.on("comments.create").apply().hang_up()

    def refuse_next_post(self):
        self.github.on("comments.create").status(403)


class TestEmail(testing.DestinationTests):
    target, outside_target = "email:leads@acme.example", "email:leads@partner.example"

    @pytest.fixture(autouse=True)
    def service(self, settings):
        with mail_server.serving(settings) as self.smtp:
            yield

    def received(self):
        return self.smtp.texts()

    def lose_next_answer(self):
        self.smtp.next["DATA"] = "hang up"

    def refuse_next_post(self):
        self.smtp.next["DATA"] = "554 No"

    @pytest.mark.parametrize(
        ("mistake", "complaint"),
        [
            (lambda again: again(), "must make one request"),
            (lambda again: NotApplied(Trouble("it failed")), "must be `Unknown`"),
            (lambda again: Sent(), "must be `Unknown`"),
        ],
        ids=["retries", "claims a failure", "claims success"],
    )
    def test_the_kit_fails_a_destination_that_guesses_at_a_lost_answer(self, monkeypatch, mistake, complaint):
        def send(*args, once=Mailbox.send):
            outcome = once(*args)
            return mistake(lambda: once(*args)) if isinstance(outcome, Unknown) else outcome

        monkeypatch.setattr(Mailbox, "send", send)
        with pytest.raises(AssertionError, match=complaint):
            self.test_a_lost_answer_is_found_or_goes_to_a_person_and_is_not_sent_again()

    def test_the_kit_fails_a_destination_that_stores_its_secret(self, monkeypatch, settings):
        monkeypatch.setattr(Mailbox, "send", lambda *args: NotApplied(Trouble(f"{settings.EMAIL_URL} failed")))
        with pytest.raises(AssertionError, match="EMAIL_URL must stay out"):
            self.test_a_refused_post_is_not_counted_and_its_items_arrive_later()


class TestSlackSource(testing.SourceTests):
    target, include, items = "slack:#support", "all", 6

    @pytest.fixture(autouse=True)
    def service(self, slack, support):
        self.slack, self.support, slack.page_cap = slack, support, 4

    def add_item(self, text):
        self.slack.say(self.support, text, ago=HOUR)

    def fail_after_first_page(self):
        self.slack.on("conversations.history", skip=1, times=None).status(500)

    def heal(self):
        self.slack.heal()

    def test_the_kit_fails_a_source_that_takes_a_failed_page_for_the_last(self, monkeypatch):
        def read(connector, windows, deadline, whole=Slack.read):
            try:
                whole(connector, windows, deadline)
            except Trouble:
                windows[0].finish()

        monkeypatch.setattr(Slack, "read", read)
        with pytest.raises(AssertionError, match="must not finish a window"):
            self.test_a_failure_halfway_leaves_the_cursor_alone_and_loses_nothing()


class TestGitHubSource(testing.SourceTests):
    target, include = "github:acme/api", "all"

    @pytest.fixture(autouse=True)
    def service(self, github):
        self.github, self.api = github, github.add_repository("acme/api")

    def add_item(self, text):
        self.github.open_pull(self.api, text, ago=HOUR)

    def fail_after_first_page(self):
        self.github.on("graphql", lambda call: "pullRequests" in call.args["query"], skip=1, times=None).status(500)

    def heal(self):
        self.github.heal()
