"""Conversations in a brief. tests/briefs/attention has the cases of the rules themselves."""

import pytest

from briefs.connectors.slack import markup
from ledger.models import Entry
from tests.driver import DAY, HOUR, MINUTE

OUTAGE = "SEV1: login is down for all customers"


@pytest.fixture
def ana(slack):
    return slack.add_person("Ana")


@pytest.fixture
def team(daybook, support):
    def apply(source=None, **options):
        daybook.apply(sources=[{"from": "slack:#support", **(source or {})}], **options)
        daybook.run()

    return apply


def showings(slack, words):
    return [words in post.words for post in slack.posts if not post.thread_ts]


def reason_for(ts):
    return Entry.objects.get(item__remote_id=ts, is_latest=True).reason


def in_order(text, *parts):
    return sorted(parts, key=text.index) == list(parts)


def test_urgent_comes_first_then_watch_hits_then_the_heaviest(slack, support, team):
    slack.say(support, "Where is the runbook?", ago=20 * HOUR)
    slack.say(support, "invoices are failing for a customer since Monday", ago=15 * HOUR)
    slack.say(support, "a walrus was seen", ago=10 * HOUR)
    slack.say(support, f"{OUTAGE}, thanks", ago=MINUTE)
    team(watch=["walrus"], mute=["thanks"])
    assert in_order(slack.posts[0].words, "Urgent", "login is down", "walrus", "invoices", "runbook")


def test_emergency_is_carried_until_the_channel_says_it_is_over(daybook, slack, support, team, ana):
    ts = slack.say(support, OUTAGE, ago=HOUR)
    team()
    for _ in range(4):
        daybook.run_tomorrow()
    slack.say(support, "login is back up", ana)
    daybook.run_tomorrow()
    assert showings(slack, "login is down") == [True] * 5 + [False]
    assert reason_for(ts) == "a reply says that it is done"


def test_emergency_that_nobody_speaks_of_for_two_weeks_stops_heading_the_post(daybook, slack, support, team):
    slack.say(support, OUTAGE, ago=HOUR)
    team()
    daybook.wait(14 * DAY)
    daybook.run_tomorrow()
    assert "Urgent" not in slack.posts[-1].words


def test_team_can_add_its_own_urgent_words(slack, support, team):
    ts = slack.say(support, "Code walrus on ward 3", ago=MINUTE)
    team(urgent=["code walrus"])
    assert "Urgent" in slack.posts[0].words
    assert "urgent word “code walrus”" in reason_for(ts)


def test_answer_in_the_channel_on_a_later_day_ends_the_carrying(daybook, slack, support, team, ana):
    asker = slack.add_person("Cy")
    slack.say(support, "Does the small plan include single sign-on?", asker, ago=5 * HOUR)
    team()
    slack.say(support, f"<@{asker}> yes, since March", ana)
    daybook.run_tomorrow()
    assert showings(slack, "single sign-on") == [True, False]


def test_reopened_thread_is_news_and_quotes_both_ends(daybook, slack, support, team, ana):
    ts = slack.say(support, "The label printer is broken", ago=6 * HOUR)
    slack.say(support, "fixed it", ana, thread_ts=ts, ago=5 * HOUR)
    team()
    slack.say(support, "it is happening again", thread_ts=ts)
    daybook.run_tomorrow()
    assert showings(slack, "“it is happening again” · after “The label printer is broken”") == [False, True]


def test_bump_brings_in_a_question_from_before_the_briefs_start(slack, support, team):
    ts = slack.say(support, "Can someone renew the domain?", ago=3 * DAY)
    slack.say(support, "any update?", thread_ts=ts, ago=5 * HOUR)
    team()
    assert "renew the domain" in slack.posts[0].words


def test_line_quotes_the_sentence_that_asks_and_the_last_reply_that_says_something(slack, support, team, ana):
    ts = slack.say(
        support, "Thank you all for the warm welcome. " * 5 + "Who can give me billing access?", ago=9 * HOUR
    )
    slack.say(support, "I'll ask finance", ana, thread_ts=ts, ago=8 * HOUR)
    slack.say(support, "bump", thread_ts=ts, ago=HOUR)
    team()
    assert "“Who can give me billing access?” · 2 replies, latest from Ana: “I'll ask finance”" in slack.posts[0].words


def test_line_quotes_the_sentence_with_the_watch_word(slack, support, team):
    slack.say(support, "The week went by quietly. " * 8 + "Then a walrus came.", ago=HOUR)
    team(watch=["walrus"])
    assert "“Then a walrus came.”" in slack.posts[0].words


@pytest.mark.parametrize("include", ["attention", "alerts"])
def test_alert_that_still_fires_is_named_with_its_latest_value(slack, support, team, include):
    said = ["[FIRING] Disk db 91%", "[FIRING] Cert edge", "[FIRING] Disk db 97%", "[RESOLVED] Cert edge"]
    for n, text in enumerate(said):
        slack.say_as_bot(support, text, ago=(9 - n) * HOUR)
    team({"include": include})
    assert [words in slack.posts[0].words for words in ("97%", "91%", "Cert")] == [True, False, False]


def test_watched_source_gives_only_emergencies_and_watch_hits(slack, support, team):
    for n, text in enumerate(["Where is the runbook?", "a walrus was seen", OUTAGE]):
        slack.say(support, text, ago=(9 - n) * HOUR)
    team({"include": "watched", "watch": ["walrus"]})
    assert [words in slack.posts[0].words for words in ("runbook", "walrus", "login")] == [False, True, True]


def test_sources_own_words_and_wait_add_to_the_briefs_there_alone(daybook, slack, support):
    other = slack.add_channel("other")
    for channel in (support, other):
        for text in ("a walrus in", "a narwhal in", "a walrus drill in", "Who has the key to"):
            slack.say(channel, f"{text} {channel.name}?" if "Who" in text else f"{text} {channel.name}", ago=HOUR)
    own = {"from": "slack:#support", "watch": ["narwhal"], "mute": ["drill"], "wait_hours": 0}
    daybook.apply(sources=[own, "slack:#other"], watch=["walrus"])
    daybook.run()
    shown = {
        name: [slack.times_posted(f"{text} {name}") for text in ("walrus in", "narwhal in", "drill in", "key to")]
        for name in ("support", "other")
    }
    assert shown == {"support": [1, 1, 0, 1], "other": [1, 0, 1, 0]}


@pytest.mark.parametrize(
    ("text", "earns"),
    [
        ("{} please sign the form", True),
        ("would Friday suit {}?", True),
        ("{} 契約書をお願いします", True),
        ("thanks {} for the help", False),
        ("I had a chat with {} about the plan", False),
        ("the notes are in the wiki, cc {}", False),
    ],
)
@pytest.mark.parametrize("as_group", [False, True])
def test_mention_earns_a_line_if_it_asks_something(slack, support, team, ana, text, earns, as_group):
    name = f"<!subteam^{slack.add_group('oncall', [ana])}>" if as_group else f"<@{ana}>"
    slack.say(support, text.format(name), ago=HOUR)
    team(reader={"slack": ana})
    assert showings(slack, "Reply") == [earns]


def test_request_of_a_group_ends_when_anyone_answers(slack, support, team, ana):
    ts = slack.say(support, f"<!subteam^{slack.add_group('oncall', [ana])}> please restart the worker", ago=2 * HOUR)
    slack.say(support, "done", slack.add_person("Cy"), thread_ts=ts, ago=HOUR)
    team(reader={"slack": ana})
    assert showings(slack, "restart") == [False]


def test_neighbours_are_found_when_a_catch_up_parts_them(slack, support, team, ana, monkeypatch):
    monkeypatch.setattr("briefs.pipeline.judging.BATCH", 1)
    asker = slack.add_person("Cy")
    slack.say(support, "Where is the runbook?", asker, ago=9 * HOUR)
    slack.say(support, f"<@{asker}> in the wiki", ana, ago=8 * HOUR)
    slack.say(support, "Who has the key?", asker, ago=5 * HOUR)
    team()
    assert [words in slack.posts[0].words for words in ("runbook", "the key")] == [False, True]


@pytest.mark.parametrize("rest", ["", " It covers the shop and the blog." * 5])
def test_quote_keeps_a_subject_or_a_heading_apart_from_its_body(slack, support, team, ana, rest):
    slack.send_email(support, "Can you renew the certificate", f"It runs out soon.{rest}", ago=9 * HOUR)
    slack.submit_form(support, "Ask IT", ana, "I need a second screen", ago=6 * HOUR)
    team()
    assert "“Can you renew the certificate — It runs out soon." in slack.posts[0].words
    assert "“Request from @Ana — I need a second screen”" in slack.posts[0].words


@pytest.mark.parametrize(
    ("text", "quote"),
    [
        ("Team: Sales\nNeed: a laptop", "Team: Sales — Need: a laptop"),
        ("Hello,\n\nWho has the key?\nThanks", "Hello, Who has the key? Thanks"),
        ("Missing\n• cups", "Missing • cups"),
        (f"Renewal\n{'word ' * 14}\nend", f"Renewal — {'word ' * 14}end"),
        (" \n", ""),
    ],
)
def test_line_break_is_marked_only_where_nothing_else_shows_it(text, quote):
    assert markup.on_one_line(text) == quote


def say_in_a_crowd(slack, channel, *said):
    """Each of `said` is a person and a text."""
    crowd = [slack.add_person(f"person{n}") for n in range(6)]
    talk = [(crowd[n % 6], f"<@{crowd[(n + 1) % 6]}> try the other cable") for n in range(20)]
    for n, (person, text) in enumerate([*talk, *said, *talk]):
        slack.say(channel, text, person, ago=9 * HOUR - 30 * n)


def test_typed_name_answers_a_person_in_a_crowd(slack, support, team, ana):
    ben, cyd = slack.add_person("Bert"), slack.add_person("Cyril")
    asked = [
        (ben, "Which package has the scanner driver for Epson?"),
        (ana, "How do I mount an encrypted disk at boot?"),
    ]
    say_in_a_crowd(slack, support, *asked, (cyd, "crypttab, ana"))
    team()
    assert (showings(slack, "scanner driver"), showings(slack, "encrypted disk")) == ([True], [False])


@pytest.mark.parametrize("alert", ["[FIRING:1] checkout is down for all customers, SEV1", "Deploy of checkout failed"])
def test_alert_right_after_a_command_is_still_an_alert(slack, support, team, ana, alert):
    slack.say(support, "!deploy api production", ana, ago=6 * HOUR)
    slack.say_as_bot(support, alert, ago=6 * HOUR - 40)
    team()
    assert showings(slack, "checkout") == [True]
