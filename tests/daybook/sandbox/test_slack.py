from http.client import IncompleteRead, RemoteDisconnected
from urllib.error import URLError

import pytest
from slack_sdk import WebClient
from slack_sdk.errors import SlackApiError

from daybook.sandbox import Slack

NOW = 1_800_000_000


@pytest.fixture
def slack():
    with Slack(lambda: NOW) as server:
        server.add_channel("eng", id="C1")
        yield server


@pytest.fixture
def client(slack):
    return WebClient(slack.token, base_url=slack.url, retry_handlers=[])


def texts(answer):
    return [message["text"] for message in answer["messages"]]


def refusal(call, **args):
    with pytest.raises(SlackApiError) as raised:
        call(**args)
    return raised.value.response


def test_history_pages_backwards_unless_only_oldest_is_given(slack, client):
    first, *_ = [slack.say("eng", text) for text in "abcd"]
    slack.page_cap = 2
    pages = client.conversations_history(channel="C1", oldest=first, latest=str(NOW + 1))
    assert [texts(page) for page in pages] == [["d", "c"], ["b"]]
    assert [texts(page) for page in client.conversations_history(channel="C1", oldest=first)] == [["c", "b"], ["d"]]
    assert texts(client.conversations_history(channel="C1", oldest="1.1234567")) == []


def test_deleted_parent_leads_every_page_of_its_replies(slack, client):
    parent = slack.say("eng", "question", ago=60)
    slack.say("eng", "quiet", thread_ts=parent)
    last = slack.say("eng", "loud", thread_ts=parent, broadcast=True)
    slack.delete("eng", parent)
    loud, tombstone = client.conversations_history(channel="C1")["messages"]
    assert (loud["text"], tombstone["subtype"], tombstone["latest_reply"]) == ("loud", "tombstone", last)
    pages = client.conversations_replies(channel="C1", ts=parent, limit=1)
    assert [texts(page) for page in pages] == [[tombstone["text"], "quiet"], [tombstone["text"], "loud"]]


def test_lag_and_retention_hide_messages_without_a_sign(slack, client):
    slack.say("eng", "old", ago=1000)
    slack.retention, slack.history_lag = 500, 30
    slack.say("eng", "new")
    assert texts(client.conversations_history(channel="C1")) == []
    slack.skew = 30
    assert texts(client.conversations_history(channel="C1")) == ["new"]


@pytest.mark.parametrize(
    ("script", "raised", "posted"),
    [
        (lambda fault: fault.hang_up(), RemoteDisconnected, 0),
        (lambda fault: fault.apply().hang_up(), RemoteDisconnected, 1),
        (lambda fault: fault.apply().error("internal_error"), SlackApiError, 1),
        (lambda fault: fault.html(), SlackApiError, 0),
        (lambda fault: fault.rate_limit(), SlackApiError, 0),
        (lambda fault: fault.cut_off(), IncompleteRead, 1),
    ],
)
def test_fault_strikes_one_post_and_applies_it_as_scripted(slack, client, script, raised, posted):
    script(slack.on("chat.postMessage", skip=1))
    client.chat_postMessage(channel="C1", text="before")
    with pytest.raises(raised):
        client.chat_postMessage(channel="C1", text="struck")
    client.chat_postMessage(channel="C1", text="after")
    assert slack.times_posted("struck") == posted


def test_late_post_lands_only_on_demand(slack, client):
    slack.on("chat.postMessage").apply_late()
    with pytest.raises(RemoteDisconnected):
        client.chat_postMessage(channel="C1", text="late")
    assert slack.posts == []
    slack.apply_held()
    assert slack.times_posted("late") == 1


def test_stopped_server_refuses_connections_and_comes_back_at_the_same_address(slack, client):
    slack.stop()
    with pytest.raises(URLError):
        client.auth_test()
    slack.start()
    assert client.auth_test()["bot_id"] == slack.bot_id


@pytest.mark.parametrize("verbatim", [True, False])
def test_plain_here_pings_unless_verbatim(slack, client, verbatim):
    text = {"type": "mrkdwn", "text": "@here <https://a.example|R&amp;D>", "verbatim": verbatim}
    client.chat_postMessage(channel="C1", text="fallback", blocks=[{"type": "section", "text": text}])
    assert (slack.posts[0].words, slack.posts[0].pings) == ("@here R&D", not verbatim)


def test_metadata_payload_comes_back_only_when_asked_for(client):
    metadata = {"event_type": "brief", "event_payload": {"key": "k"}}
    client.chat_postMessage(channel="C1", text="hello", metadata=metadata)
    assert client.conversations_history(channel="C1")["messages"][0]["metadata"] == {"event_type": "brief"}
    assert client.conversations_history(channel="C1", include_all_metadata=True)["messages"][0]["metadata"] == metadata


def test_lost_access_is_refused_with_its_own_code(slack, client):
    slack.channel("eng").is_member = False
    assert client.users_conversations()["channels"] == []
    assert refusal(client.conversations_history, channel="C1")["error"] == "not_in_channel"
    slack.scopes.remove("users:read")
    assert refusal(client.users_list)["needed"] == "users:read"
    slack.dead_token = True
    assert refusal(client.auth_test)["error"] == "invalid_auth"


def test_cursor_can_expire_or_be_left_out(slack, client):
    slack.say("eng", "a")
    slack.say("eng", "b")
    cursor = client.conversations_history(channel="C1", limit=1)["response_metadata"]["next_cursor"]
    slack.cursor_lifetime = slack.skew = 60
    assert refusal(client.conversations_history, channel="C1", cursor=cursor)["error"] == "invalid_cursor"
    slack.omits_cursors = True
    page = client.conversations_history(channel="C1", limit=1)
    assert (page["has_more"], page.get("response_metadata")) == (True, None)


def test_edits_reactions_and_bots_show_on_a_rescan(slack, client):
    ts = slack.say("eng", "tpyo", ago=60)
    slack.edit("eng", ts, "typo")
    slack.react("eng", ts, "eyes")
    slack.say_as_bot("eng", "disk full")
    bot, edited = client.conversations_history(channel="C1")["messages"]
    assert (edited["text"], edited["reactions"][0]["count"], "edited" in edited) == ("typo", 1, True)
    assert (bot["text"], bot.get("user"), bot["attachments"][0]["text"]) == ("", None, "disk full")


def test_long_text_is_split_and_a_long_section_refused(slack, client):
    section = {"type": "section", "text": {"type": "mrkdwn", "text": "x" * 3001}}
    assert refusal(client.chat_postMessage, channel="C1", text="x", blocks=[section])["error"] == "invalid_blocks"
    client.chat_postMessage(channel="C1", text="x" * 4001)
    assert [len(post.words) for post in slack.posts] == [4000, 1]


def test_direct_message_can_be_deleted_and_stays_on_record(slack, client):
    channel = client.conversations_open(users=slack.add_person("ana"))["channel"]["id"]
    client.chat_delete(channel=channel, ts=client.chat_postMessage(channel=channel, text="hello")["ts"])
    assert (slack.messages(channel), slack.times_posted("hello")) == ([], 1)


def test_callbacks_run_around_the_call_and_a_lasting_fault_ends_when_healed(slack, client):
    counts = []

    def count():
        counts.append(len(slack.posts))

    slack.on("*", lambda call: call.args["text"] == "watched", times=None).before(count).after(count)
    for text in ("watched", "other", "watched"):
        client.chat_postMessage(channel="C1", text=text)
    slack.heal()
    client.chat_postMessage(channel="C1", text="watched")
    assert counts == [0, 1, 2, 3]
