import pytest

from tests.driver import HOUR


@pytest.fixture
def news(daybook, slack, support):
    """A brief with one line to post. Call it with the brief's options."""

    def make(**options):
        slack.say(support, "the news", ago=HOUR)
        daybook.follow_all(support, **options)

    return make


@pytest.fixture
def doubt(daybook, slack, news):
    """Leaves the first edition uncertain and gives its review. A post that was `applied` stays hidden for two hours."""

    def make(applied=False, **options):
        news(**options)
        slack.history_lag = 2 * HOUR
        fault = slack.on("chat.postMessage").hang_up()
        if applied:
            fault.apply()
        assert daybook.run() == 3
        slack.history_lag = 1e-6  # for new messages; zero would reveal the hidden one too
        [review] = daybook.reviews("uncertain_post")
        return review

    return make


@pytest.fixture
def ana(daybook):
    return daybook.person("ana")


@pytest.fixture
def bo(daybook):
    return daybook.person("bo")
