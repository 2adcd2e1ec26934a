import pytest

from briefs.connectors.slack.connector import Slack
from briefs.models import Listing
from ledger import clock
from ledger.errors import Trouble
from tests.driver import HOUR, MINUTE


def through_pauses(daybook, slack, method, ask, wait=MINUTE):
    """Every other request is told to wait. Each try has a new connector, as another worker would."""
    slack.page_cap = 2
    slack.requests.clear()
    slack.on(method, lambda _: len(slack.calls(method)) % 2 == 0, times=None).rate_limit(30)
    for _ in range(10):
        try:
            return ask(Slack())
        except Trouble:
            assert "walrus" not in str(list(Listing.objects.values()))
            daybook.wait(wait)
    return None


def test_channel_list_resumes_after_a_pause(daybook, slack):
    last = [slack.add_channel(f"room-{n}") for n in range(8)][-1]
    found = through_pauses(daybook, slack, "users.conversations", lambda one: one._workspace.channel("#room-7"))
    assert (found.id, Listing.objects.count()) == (last.id, 0)


@pytest.mark.parametrize(("wait", "is_whole"), [(MINUTE, True), (2 * HOUR, False)])
def test_member_list_resumes_unless_its_start_is_out_of_date(daybook, slack, support, wait, is_whole):
    support.members = [f"U{n}" for n in range(7)]
    found = through_pauses(daybook, slack, "conversations.members", lambda c: c._workspace.members(support.id), wait)
    assert found == ([*support.members, slack.bot_user_id] if is_whole else None)


def test_look_at_a_destination_resumes_and_stores_nobodys_text(daybook, slack, support):
    since = clock.now()
    daybook.follow_all(support)
    daybook.wait(MINUTE)
    daybook.run()
    daybook.wait(MINUTE)
    for _ in range(7):
        slack.say(daybook.destination, "walrus")
    address = daybook.destination.id
    found = through_pauses(daybook, slack, "conversations.history", lambda c: c.destination.find(address, "", since))
    assert [copy.remote_id for copy in found] == [slack.posts[0].message["ts"]]


def test_list_starts_again_if_its_cursor_has_expired(daybook, slack, support):
    support.members, slack.page_cap, slack.cursor_lifetime = ["U1", "U2", "U3"], 2, MINUTE
    slack.on("conversations.members", skip=1).rate_limit(30)
    with pytest.raises(Trouble):
        Slack()._workspace.members(support.id)
    daybook.wait(2 * MINUTE)
    assert Slack()._workspace.members(support.id) == ["U1", "U2", "U3", slack.bot_user_id]
