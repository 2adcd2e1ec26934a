import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from briefs.compose.layout import Draft, Line, lay_out
from briefs.compose.rows import Row, Span
from briefs.compose.sections import HEADINGS
from briefs.compose.text import excerpt
from briefs.connectors.slack import blocks, markup, spelling
from daybook.sandbox.slack.posts import Post, to_messages
from tests.driver import HOUR

HOSTILE = ["<!here>", "<@U0123456789>", "@channel", "<https://evil.example|x>", "https://evil.example", "&", ">", "`"]
any_text = st.lists(st.one_of(st.text(), st.sampled_from([*HOSTILE, "😀" * 200, "&lt;!here&gt;"]))).map("".join)


@settings(max_examples=60)
@given(st.lists(any_text, min_size=1, max_size=5), st.integers(0, 200), st.integers(1, 50), any_text)
def test_any_text_gives_a_post_that_fits_and_pings_nobody(texts, count, max_lines, title):
    def line(n):
        quote = excerpt(markup.shown(texts[n % len(texts)], {}), 120)
        spans = [Span(quote), Span(f"“{quote}”", "https://ours.example/p1")]
        return Line(list(HEADINGS)[n % len(HEADINGS)], Row("line", spans), [n])

    draft = Draft(
        f"{excerpt(title, 100)}, Monday", [], list(map(line, range(count))), 0, [], [[Span("Read")]], max_lines
    )
    layout = lay_out(draft, blocks.ROOM)
    for page in filter(lambda page: page.rows, (layout.post, layout.overflow)):
        payload = blocks.payload(page.rows, "ops/key")
        [message] = to_messages(payload)  # the sandbox refuses or splits what is too long
        assert not Post("C", 0, payload, message).pings
        sent = "".join(map(blocks.markup, page.rows))
        assert len(sent) <= 10_000
        assert set(re.findall(r"<([^|>]*)", sent)) <= {"https://ours.example/p1"}
        assert blocks.key_of(message) == "ops/key"


def test_direct_message_is_opened_before_it_is_sent_and_can_be_read_back(daybook, slack, support):
    ana = slack.add_person("ana")
    slack.on("chat.postMessage").apply().hang_up()
    daybook.follow_all(support, destination=f"slack:{ana}")
    assert daybook.run() == 0
    assert slack.channels[slack.posts[0].channel].dm_with == ana
    assert daybook.edition() == ("confirmed", "read_back")


def test_post_is_found_when_slack_dropped_its_metadata(daybook, slack, support):
    slack.drops_metadata = True
    slack.on("chat.postMessage").apply().hang_up()
    daybook.follow_all(support)
    assert daybook.run() == 0


def test_someone_elses_copy_of_the_key_proves_nothing(daybook, slack, support):
    def forge():
        slack.say("daily", "copy", blocks=slack.calls("chat.postMessage")[0].args["blocks"])

    slack.on("chat.postMessage").before(forge).hang_up()
    daybook.follow_all(support)
    daybook.run()
    assert daybook.edition() == ("uncertain", None)


@pytest.mark.parametrize(("share_outside", "posts"), [(False, 0), (True, 1)])
def test_channel_shared_with_outsiders_needs_leave(daybook, slack, support, share_outside, posts):
    daybook.follow_all(support, share_outside=share_outside)
    daybook.run()
    daybook.destination.is_ext_shared = True
    daybook.run_tomorrow()
    assert len(slack.posts) - 1 == posts
    assert len(daybook.reviews("rejected_post")) == 1 - posts


@pytest.mark.parametrize("is_member", [True, False])
def test_private_channel_goes_to_a_direct_message_only_for_its_members(daybook, slack, is_member):
    ana = slack.add_person("ana")
    leads = slack.add_channel("leads", is_private=True, members=[ana] if is_member else [])
    slack.say(leads, "pay review", ago=HOUR)
    daybook.follow_all(leads, destination=f"slack:{ana}")
    assert daybook.run() == (0 if is_member else 3)
    assert slack.times_posted("pay review") == is_member


def test_channel_that_turns_private_keeps_even_its_owed_lines_back(daybook, slack, support):
    slack.say(support, "pay review", ago=HOUR)
    slack.on("chat.postMessage").error("restricted_action")
    daybook.follow_all(support)
    daybook.run()
    support.is_private = True
    assert daybook.run_tomorrow() == 3
    assert "#support could not be read" in slack.posts[0].words
    assert not slack.times_posted("pay review")


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("slack:#Support", "slack:#support"),
        (" Slack: support ", "slack:#support"),
        ("slack:developers", "slack:#developers"),
        ("slack:c0123abcdef", "slack:C0123ABCDEF"),
        ("https://acme.slack.com/archives/C0123ABCDEF/p1700000000000100?thread_ts=1.2", "slack:C0123ABCDEF"),
        ("slack:https://app.slack.com/client/T0123ABCD/C0123ABCDEF", "slack:C0123ABCDEF"),
        ("github:acme/api", None),
    ],
)
def test_source_is_understood_as_people_type_it(typed, meant):
    assert spelling.source(typed) == meant
