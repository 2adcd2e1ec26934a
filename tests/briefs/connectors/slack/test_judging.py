from datetime import date

import pytest

from ledger.models import Entry
from tests.driver import DAY, HOUR, MINUTE


@pytest.fixture
def ana(slack):
    return slack.add_person("Ana")


@pytest.fixture
def personal(daybook, support, ana):
    def apply(**options):
        daybook.apply(**{"sources": ["slack:#support"], "reader": {"slack": ana}} | options)

    return apply


def showings(slack, words):
    return [words in post.words for post in slack.posts]


def reason_for(ts):
    return Entry.objects.get(item__remote_id=ts, is_latest=True).reason


def test_mention_is_in_three_editions(daybook, slack, support, personal, ana):
    slack.say(support, f"<@{ana}> sign the form", ago=HOUR)
    personal()
    daybook.run()
    for _ in range(3):
        daybook.run_tomorrow()
    assert showings(slack, "@Ana sign the form") == [True, True, True, False]
    assert showings(slack, "still waiting") == [False, True, True, False]
    assert "still waiting, 2 days" in slack.posts[2].words


@pytest.mark.parametrize("in_thread", [False, True])
@pytest.mark.parametrize("how", ["reply", "reaction"])
def test_mention_stops_when_the_reader_responds(daybook, slack, support, personal, ana, how, in_thread):
    parent = slack.say(support, "topic", ago=3 * HOUR) if in_thread else None
    mention = slack.say(support, f"<@{ana}> sign the form", thread_ts=parent, ago=HOUR)
    personal()
    daybook.run()
    if how == "reply":
        slack.say(support, "done", ana, thread_ts=parent or mention)
    else:
        slack.react(support, mention, "eyes", ana)
    daybook.run_tomorrow()
    assert showings(slack, "sign the form") == [True, False]


def test_readers_earlier_reply_does_not_answer_a_later_mention(daybook, slack, support, personal, ana):
    parent = slack.say(support, "topic", ago=3 * HOUR)
    slack.say(support, "my view", ana, thread_ts=parent, ago=2 * HOUR)
    slack.say(support, f"<@{ana}> are you sure", thread_ts=parent, ago=HOUR)
    personal()
    daybook.run()
    assert "are you sure" in slack.posts[0].words


def test_newer_reply_does_not_hide_an_unanswered_mention(daybook, slack, support, personal, ana):
    parent = slack.say(support, f"<@{ana}> sign the form", ago=HOUR)
    personal(watch=["walrus"])
    daybook.run()
    slack.say(support, "walrus in the east", thread_ts=parent)
    daybook.run_tomorrow()
    assert showings(slack, "sign the form") == [True, True]
    assert showings(slack, "walrus in the east") == [False, True]


def test_thread_takes_one_line_under_its_first_rule(daybook, slack, support, personal, ana):
    parent = slack.say(support, "walrus in the east", ago=3 * HOUR)
    slack.say(support, f"<@{ana}> please look", thread_ts=parent, ago=2 * HOUR)
    slack.say(support, "walrus is gone", slack.add_person("Cy"), thread_ts=parent, ago=HOUR)
    personal(watch=["walrus"])
    daybook.run()
    words = slack.posts[0].words
    assert words.count("•") == 1
    assert "Flagged" not in words
    assert "“@Ana please look” · 2 replies, latest from Cy: “walrus is gone”" in words


@pytest.mark.parametrize(
    ("text", "is_flagged"),
    [
        ("A WALRUS, again", True),
        ("*walrus*", True),
        ("_walrus_", True),
        ("本番でwalrusです", True),
        ("本番で障害です", True),
        ("we roll\nback now", True),
        ("see <https://status.example/1|the walrus>", True),
        ("walruss are rare", False),
        ("<https://status.example/walrus>", False),
        ("<https://status.example/walrus|status.example/walrus>", False),
        ("https://status.example/walrus", False),
    ],
)
def test_watch_word_is_a_whole_word_outside_addresses(daybook, slack, support, text, is_flagged):
    slack.say(support, text, ago=HOUR)
    daybook.apply(sources=["slack:#support"], watch=["walrus", "障害", "roll back"])
    daybook.run()
    assert showings(slack, "Flagged") == [is_flagged]


@pytest.mark.parametrize(
    "fields",
    [
        {"files": [{"name": "walrus report.pdf"}]},
        {"attachments": [{"fields": [{"title": "Kind", "value": "walrus"}]}]},
        {"attachments": [{"blocks": [{"type": "section", "text": {"type": "mrkdwn", "text": "walrus"}}]}]},
        {
            "blocks": [
                {
                    "type": "rich_text",
                    "elements": [{"type": "rich_text_section", "elements": [{"type": "text", "text": "a walrus"}]}],
                }
            ]
        },
    ],
    ids=["file", "field", "attached block", "rich text"],
)
def test_message_without_text_is_read_from_its_parts(daybook, slack, support, fields):
    slack.say(support, "", ago=HOUR, **fields)
    daybook.apply(sources=["slack:#support"], watch=["walrus"])
    daybook.run()
    assert showings(slack, "walrus") == [True]


def test_flagged_thread_returns_only_for_a_new_message_that_fits(daybook, slack, support):
    parent = slack.say(support, "walrus in the east", ago=HOUR)
    daybook.apply(sources=["slack:#support"], watch=["walrus"])
    daybook.run()
    for reply in ("looking", "second walrus"):
        slack.say(support, reply, thread_ts=parent)
        daybook.run_tomorrow()
    assert showings(slack, "Flagged") == [True, False, True]
    assert slack.times_posted("in the east") == 1


def test_edit_is_news_only_if_it_newly_earns_a_line(daybook, slack, support):
    told, plain = slack.say(support, "walrus one", ago=HOUR), slack.say(support, "a hiccup", ago=HOUR)
    daybook.apply(sources=["slack:#support"], watch=["walrus"])
    daybook.run()
    slack.edit(support, told, "walrus one, corrected")
    slack.edit(support, plain, "really a walrus")
    daybook.run_tomorrow()
    assert (slack.times_posted("corrected"), slack.times_posted("really a walrus")) == (0, 1)


def test_message_that_was_told_is_not_news_after_a_spell_of_being_skipped(daybook, slack, support):
    ts = slack.say(support, "walrus one", ago=HOUR)
    daybook.apply(sources=["slack:#support"], watch=["walrus"])
    daybook.run()
    for text in ("nothing", "walrus one"):
        slack.edit(support, ts, text)
        daybook.run_tomorrow()
    assert slack.times_posted("walrus one") == 1


def test_question_waits_four_hours_and_is_in_three_editions(daybook, slack, support):
    slack.say(support, "Who has the key?", ago=3 * HOUR)
    daybook.apply(sources=["slack:#support"])
    daybook.run()
    assert daybook.bookmark().time.timestamp() > slack.now() - MINUTE
    for _ in range(4):
        daybook.run_tomorrow()
    assert showings(slack, "Who has the key?") == [False, True, True, True, False]


@pytest.mark.parametrize(
    ("response", "is_answered"), [("other", True), ("tick", True), ("asker", False), ("bot", False), ("eyes", False)]
)
def test_question_ends_with_another_persons_reply_or_a_tick(daybook, slack, support, ana, response, is_answered):
    ts = slack.say(support, "Who has the key?", ago=5 * HOUR)
    daybook.apply(sources=["slack:#support"])
    daybook.run()
    {
        "other": lambda: slack.say(support, "me", ana, thread_ts=ts),
        "asker": lambda: slack.say(support, "anyone", thread_ts=ts),
        "bot": lambda: slack.say_as_bot(support, "ticket made", thread_ts=ts),
        "tick": lambda: slack.react(support, ts, "white_check_mark"),
        "eyes": lambda: slack.react(support, ts, "eyes"),
    }[response]()
    daybook.run_tomorrow()
    assert showings(slack, "Who has the key?") == [True, not is_answered]


@pytest.mark.parametrize(
    ("text", "include", "is_question"),
    [
        ("the spare key", "questions", True),
        ("the spare key", "attention", False),
        ("鍵はどこ？", "attention", True),
        ("<https://example.com/?q=key>", "attention", False),
        ("use `a ? b : c`", "attention", False),
    ],
)
def test_what_counts_as_a_question(daybook, slack, support, text, include, is_question):
    slack.say(support, text, ago=5 * HOUR)
    daybook.apply(sources=[{"from": "slack:#support", "include": include}])
    daybook.run()
    assert showings(slack, "Unanswered") == [is_question]


def test_each_skip_has_its_own_reason(daybook, slack, support, personal, ana):
    stamps = [
        slack.say(support, "joined", subtype="channel_join", ago=HOUR),
        slack.say(support, "walrus", slack.bot_user_id, ago=HOUR),
        slack.say(support, "walrus", ana, ago=HOUR),
        slack.say_as_bot(support, f"<@{ana}> build passed", ago=HOUR),
        slack.say(support, "walrus drill", ago=HOUR),
    ]
    personal(watch=["walrus"], mute=["drill"], when_quiet="silent")
    daybook.run()
    assert not slack.posts
    assert len(set(map(reason_for, stamps))) == 5


def test_bot_earns_a_line_by_a_watch_word(daybook, slack, support):
    slack.say_as_bot(support, "walrus declared", "pager", ago=HOUR)
    daybook.apply(sources=["slack:#support"], watch=["walrus"])
    daybook.run()
    assert "#support, pager: “walrus declared”" in slack.posts[0].words


@pytest.mark.parametrize("is_bot", [False, True])
def test_person_who_writes_through_an_app_is_no_bot(daybook, slack, support, is_bot):
    author = slack.add_person("Cy", is_bot=is_bot)
    slack.say(support, "Who has the key?", author, ago=5 * HOUR, bot_id="B0APP", bot_profile={"name": "An app"})
    daybook.apply(sources=["slack:#support"])
    daybook.run()
    assert showings(slack, "Cy: “Who has the key?”") == [not is_bot]


def test_mute_ends_after_its_date(daybook, slack, support):
    daybook.follow_all(support, mute=[{"words": "migration", "until": date(2027, 6, 8)}])
    daybook.run()
    for _ in range(2):
        slack.say(support, "migration news")
        daybook.run_tomorrow()
    assert showings(slack, "migration news") == [False, False, True]


def test_new_mute_also_stops_what_is_carried(daybook, slack, support):
    slack.say(support, "Is the migration done?", ago=5 * HOUR)
    daybook.apply(sources=["slack:#support"])
    daybook.run()
    daybook.apply(sources=["slack:#support"], mute=["migration"])
    daybook.run_tomorrow()
    assert showings(slack, "migration") == [True, False]


def test_brief_does_not_read_its_own_posts_back(daybook, slack):
    slack.say(daybook.destination, "by a person", ago=HOUR)
    daybook.follow_all(daybook.destination, when_quiet="silent")
    daybook.run()
    daybook.run_tomorrow()
    assert len(slack.posts) == 1


def test_alerts_take_one_line_naming_three_new_kinds(daybook, slack, support):
    slack.say_as_bot(support, "Backup slow: 12 s", ago=3 * DAY)
    for kind, count in {"Backup slow:": 9, "Disk full": 5, "Queue deep": 4, "Cert old": 3, "Fan off": 1}.items():
        for n in range(count):
            slack.say_as_bot(support, f"{kind} {n}.5 s", ago=HOUR - n)
    daybook.apply(sources=[{"from": "slack:#support", "include": "alerts"}], when_quiet="silent")
    daybook.run()
    daybook.run_tomorrow()
    [post] = slack.posts
    assert (
        "#support: 22 messages; new: “Disk full 4.5 s” ×5, “Queue deep 3.5 s” ×4, “Cert old 2.5 s” ×3, 1 more"
        in post.words
    )


def test_alerts_still_owed_are_told_after_the_channel_stops_being_an_alert_channel(daybook, slack, support):
    slack.say_as_bot(support, "Disk full", ago=HOUR)
    slack.on("chat.postMessage").error("restricted_action")
    daybook.apply(sources=[{"from": "slack:#support", "include": "alerts"}])
    daybook.run()
    daybook.follow_all(support)
    assert daybook.run_tomorrow() == 0
    assert slack.times_posted("Disk full") == 1


def test_ids_are_shown_as_names_and_the_names_refresh(daybook, slack, support, ana):
    group, other = slack.add_group("oncall", [ana]), slack.add_channel("billing")
    hidden = slack.add_channel("layoffs", is_private=True)
    text = f"<@{ana}> <@U0GONE0000> <#{other.id}> <#{hidden.id}> <!subteam^{group}> R&amp;D <https://example.com/a>"
    slack.say(support, text, ana, ago=HOUR)
    daybook.follow_all(support)
    daybook.run()
    assert "Ana: “@Ana @someone #billing #channel @oncall R&D example.com/a”" in slack.posts[0].words
    slack.people[ana]["profile"]["display_name"] = "Anabel"
    daybook.wait(4 * DAY)
    slack.say(support, "hello", ana)
    daybook.run_tomorrow()
    assert "Anabel: “hello”" in slack.posts[-1].words


def test_failed_name_lookup_holds_nothing_up(daybook, slack, support, ana):
    slack.say(support, "hello", ana, ago=HOUR)
    slack.on("users.info", times=None).rate_limit(600)
    daybook.follow_all(support)
    assert daybook.run() == 0
    assert "someone: “hello”" in slack.posts[0].words


def test_reader_back_from_being_away_gets_only_what_is_still_open(daybook, slack, support, personal, ana):
    personal(watch=["walrus"])
    daybook.run()
    personal(watch=["walrus"], reader={"slack": ana, "away_until": date(2027, 6, 11)})
    slack.say(support, "walrus, since mended")
    slack.say(support, f"<@{ana}> when you are back")
    for _ in range(3):
        daybook.run_tomorrow()
    assert len(slack.posts) == 1
    slack.say(support, "walrus this morning", ago=-23 * HOUR)
    daybook.run_tomorrow()
    assert [slack.times_posted(words) for words in ("since mended", "when you are back", "this morning")] == [0, 1, 1]
