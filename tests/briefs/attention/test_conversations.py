"""The rules alone, with no service and no database."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from briefs.attention import crowds, cues, matters, scoring, training, typed_names
from briefs.attention.conversations import Setting, conversations, is_for_small_talk
from briefs.attention.messages import Kind, Message

ASK = "ada: Can someone raise our staging quota?"
OUTAGE = "ada: checkout is down for all customers"


def chat(*lines, minutes=3):
    """Each line is `name: text`. One that starts with `>` replies in the thread of the first."""
    messages = []
    for n, line in enumerate(lines):
        author, _, text = line.removeprefix("> ").partition(": ")
        mentions = tuple(word[1:] for word in text.split() if word.startswith("@"))
        thread = "0" if line.startswith(">") else ""
        messages.append(Message(str(n), n * minutes * 60, author, text, thread, author == "bot", mentions=mentions))
    return messages


def still_open(messages, **setting):
    return [one.verdict for one in conversations(messages, Setting(**setting)) if one.verdict.is_open]


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("Where is the runbook?", Kind.QUESTION),
        ("how do i rotate the signing key", Kind.QUESTION),
        ("Hi all, how are you? Could someone review my change", Kind.REQUEST),
        ("the export has been failing since Tuesday", Kind.TROUBLE),
        ("Everyone must move to the new VPN by Friday", Kind.DEADLINE),
        ("SEV1: login is down", Kind.EMERGENCY),
        ("we charged 80 customers twice this morning", Kind.EMERGENCY),
        ("a caller says she can see somebody else's order history", Kind.EMERGENCY),
        ("our signing key is in the public bundle", Kind.EMERGENCY),
        ("no bookings have come through since noon", Kind.EMERGENCY),
        ("sofas are priced at $9 instead of $900, 40 sold so far", Kind.EMERGENCY),
        ("one invoice shows $90 instead of $95, which is wrong", Kind.TROUBLE),
        ("the plugin does not work at all with the old parser", Kind.TROUBLE),
        ("we're down to the last box of gloves", Kind.TROUBLE),
        ("can finance check the Dalton contract", Kind.REQUEST),
        ("Self assessments are due by the 10th", Kind.DEADLINE),
        ("there's a smell of smoke in the loading bay", Kind.EMERGENCY),
        ("we haven't sold anything since 9", Kind.EMERGENCY),
        ("the newsletter has exposed customer addresses", Kind.EMERGENCY),
        ("the volume knob is broken right now", Kind.TROUBLE),
        ("I can't find her invoice", Kind.TROUBLE),
        ("the florist hasn't replied about the delivery", Kind.TROUBLE),
        ("Can someone move the camera? Can't see anyone", Kind.TROUBLE),
        ("looking for a volunteer to lock up", Kind.REQUEST),
        ("Our newsletter covers ransomware this time", None),
        ("Sam got injured at football", None),
        ("Signups doubled this morning and climbing, love it", None),
        ("The wiki moves today, so don't worry if you can't open it", None),
        ("New openings are on the careers page, please share with your friends", None),
        ("Good morning! How was everyone's weekend?", None),
        ("Invoices for the annual plans went out, no bounces.", None),
        ("Picked 900 orders today with 0 errors", None),
        ("Complaints about late delivery fell by half", None),
        ("The proposal is in the wiki, no action needed", None),
        ("why are printers like this", None),
        ("staging is down for everyone", Kind.TROUBLE),
        ("請求書はどこにありますか？", Kind.QUESTION),
        ("Где лежит договор?", Kind.QUESTION),
        ("Os cuento que la reunión de mañana no será en la sala grande, sino en la pequeña. " * 2, None),
        ("pizza or sushi?", None),
        ("Good morning! How is everyone?", None),
        ("The new search is live. Let me know if you have any questions", None),
        ("The postmortem for Monday's outage is in the wiki", None),
        ("fixed a memory leak in the importer", None),
        ("run `ls *.p?` first", None),
    ],
)
def test_message_raises_the_matter_that_its_words_do(text, kind):
    assert [verdict.kind for verdict in still_open(chat(f"ada: {text}"))] == ([kind] if kind else [])


@pytest.mark.parametrize(
    "after",
    [
        ["> ben: +1, same here"],
        ["> ada: bump"],
        ["> ben: cc @cyd"],
        ["> ben: in interviews, will read tonight"],
        ["> ada: oh and the disk limit"],
        ["> ben: no idea, sorry"],
        ["> ben: I'll look after lunch", "> ada: thanks"],
        ["> bot: Ticket 12 was created"],
        ["> ben: raised it", "> ada: it is still failing"],
        ["> ben: which project?", "> ada: the billing one"],
        ["> ben: it is not fixed yet"],
        ["> ben: can't today, sorry, at a client"],
        ["> ben: raising it now"],
        ["> ben: @cyd that's your area"],
        ["ben: Congratulations to the sales team"],
    ],
)
def test_request_stays_open_while_it_is_not_the_askers_turn(after):
    assert [verdict.ask.id for verdict in still_open(chat(ASK, *after))] == ["0"]


@pytest.mark.parametrize(
    "after",
    [
        ["> ben: raised to 40"],
        ["> ben: which project?"],
        ["> ada: never mind, found a spare one"],
        ["> ben: I'll look after lunch", "> ben: done"],
        ["> ben: ya está, lo subí a 40"],
        ["cyd: Congratulations to the sales team", "ben: @ada it is 40 now"],
        ["ben: yes, doubled it"],
        ["ada: nvm"],
    ],
)
def test_request_is_closed_by_an_answer_a_question_back_or_its_asker(after):
    assert still_open(chat(ASK, *after)) == []


@pytest.mark.parametrize(("reply", "is_open"), [("oh for heaven's sake", True), ("swapped the cable", False)])
def test_exclamation_does_not_settle_trouble(reply, is_open):
    assert bool(still_open(chat("ada: the scanner is broken", f"> ben: {reply}"))) is is_open


def test_plain_statement_is_trouble_once_somebody_troubleshoots_it():
    said = chat("ada: the oven is at 90 degrees", "> ben: did you try the dial?", "> ada: it is on max")
    assert (len(still_open(said)), still_open(said[:1])) == (1, [])


def test_yes_or_no_answers_a_question_whatever_it_goes_on_to_promise():
    assert still_open(chat("ada: Is parking free?", "> ben: No, two pounds. I'll add it to the guide")) == []


def test_answer_from_a_third_person_ends_a_wait_for_details():
    said = chat(ASK, "> ben: which project?", "> cyd: there is a spare pool under settings", "> ada: that suits us")
    assert still_open(said) == []


@pytest.mark.parametrize(
    ("name", "is_open"), [("white_check_mark", False), ("done-stamp", False), ("eyes", True), ("not-done", True)]
)
def test_only_a_done_reaction_closes(name, is_open):
    assert bool(still_open([chat(ASK)[0]._replace(reactions=(name,))])) is is_open


def test_follow_up_is_the_turn_of_a_reopened_conversation():
    [verdict] = still_open(chat(ASK, "> ben: raised to 40", "> ada: Thanks. Can you do production too?"))
    assert (verdict.ask.id, verdict.turn.id) == ("0", "2")


@pytest.mark.parametrize(
    ("after", "is_urgent"),
    [
        (["> ben: it is the load balancer"], True),
        (["> ben: will post here once it is resolved"], True),
        (["> ben: is it fixed?"], True),
        (["> ben: updated the status page"], True),
        (["> ada: my fault, turns out it was the config"], True),
        (["> ada: never mind, it was just me"], False),
        (["> ben: Backlog is clear. Watching it overnight."], False),
        (["> ben: resolved", "> cyd: it is failing again"], True),
        (["> ben: rolled back, all good"], False),
        (["cyd: Welcome to our new designer", "ben: checkout is back up"], False),
    ],
)
def test_emergency_goes_on_until_somebody_says_it_is_over(after, is_urgent):
    assert any(verdict.is_urgent for verdict in still_open(chat(OUTAGE, *after))) is is_urgent


def test_emergency_is_found_in_a_thread_about_something_else():
    [verdict] = still_open(chat("ada: Good morning!", "> ben: not so good, we have a SEV1 on payments"))
    assert verdict.is_urgent
    assert verdict.ask.id == "1"


def test_only_the_latest_message_of_an_alert_that_still_fires_is_open():
    said = ["[FIRING] Disk db-1 91%", "[FIRING] Disk db-2 90%", "[FIRING] Disk db-1 97%", "[RESOLVED] Disk db-2"]
    alerts = chat(*(f"bot: {text}" for text in said), "bot: Deploy of web succeeded")
    assert [verdict.ask.text for verdict in still_open(alerts)] == ["[FIRING] Disk db-1 97%"]


@pytest.mark.parametrize(
    ("text", "is_open"),
    [
        ("[Triggered] Replica lag on db-2", True),
        ("Scan: 2 critical, 0 high", True),
        ("Scan: 0 critical, 0 high", False),
        ("Deployed web 5.2 (fix: error page on an empty basket)", False),
        ("Weekly report: 212 errors, down 30%", False),
    ],
)
def test_bot_raises_an_alert_only_when_something_is_wrong(text, is_open):
    assert bool(still_open(chat(f"bot: {text}"))) is is_open


def test_trouble_for_customers_outweighs_a_plain_question():
    question, trouble = still_open(
        chat("ada: Who owns the wiki?", "ben: invoices are failing since Monday", minutes=90)
    )
    assert trouble.weight > question.weight


def test_channel_for_small_talk_gives_only_trouble():
    messages = chat("ada: Does anyone know a good tailor?", "ben: the door badge reader is broken", minutes=90)
    assert [verdict.ask.id for verdict in still_open(messages, is_social=True)] == ["1"]
    assert [is_for_small_talk(name) for name in ("#random", "#social-media", "#refunds")] == [True, False, False]


def test_in_a_crowd_only_the_question_that_nobody_joins_is_open():
    talk = [f"p{n % 6}: @p{(n + 1) % 6} try the other cable" for n in range(20)]
    asked = ["ada: How do I mount an encrypted disk at boot?", "ben: Which package has the scanner driver for Epson?"]
    answer = [
        "p1: @ben the Epson scanner driver is in sane",
        "ben: @p1 thanks",
        "p1: @ben welcome",
        "p2: @p1 that one?",
    ]
    assert [verdict.ask.author for verdict in still_open(chat(*talk, *asked, *answer, *talk, minutes=0.5))] == ["ada"]


@pytest.mark.parametrize(("name", "is_open"), [("Ada Lovelace", False), ("", True)])
def test_in_a_crowd_a_typed_name_addresses_the_asker(name, is_open):
    talk = [f"p{n % 6}: @p{(n + 1) % 6} try the other cable" for n in range(20)]
    said = chat(*talk, "U1: How do I mount an encrypted disk at boot?", "p1: crypttab, ada", *talk, minutes=0.5)
    assert bool(still_open([one._replace(name=name) if one.author == "U1" else one for one in said])) is is_open


def test_name_that_is_an_ordinary_word_addresses_nobody():
    said = chat(*["ada: it will rain"] * 5, "will: hello", "ben: it will stop, Ada")
    assert typed_names.as_mentions([one._replace(name=one.author) for one in said])[-1].mentions == ("ada",)


@pytest.mark.parametrize(
    ("first", "others", "is_alert"), [("!install", 30, False), ("hello", 30, True), ("!install", 0, True)]
)
def test_only_in_a_crowd_is_a_bots_answer_to_a_command_no_alert(first, others, is_alert):
    talk = [f"p{n % 6}: @p{(n + 1) % 6} try the other cable" for n in range(others)]
    said = chat(*talk, f"ada: {first}", "bot: If the install failed, read the guide", minutes=0.5)
    assert any(verdict.ask.is_bot for verdict in still_open(said)) is is_alert


def test_in_a_rush_a_remark_is_passed_over_and_a_question_or_an_emergency_is_not():
    remarks = [f"p{n % 9}: the cache is failing on build {n}" for n in range(60)]
    found = still_open(chat(*remarks, ASK, *remarks, OUTAGE.replace("ada", "ben"), *remarks, minutes=0.2))
    assert [verdict.kind for verdict in found] == [Kind.REQUEST, Kind.EMERGENCY]


def test_quote_starts_at_the_sentence_that_asks():
    text = (
        "Hello all, and thank you for the warm welcome last week. " * 3 + "Who can give me access to the billing tool?"
    )
    assert matters.asking_sentence(text, 120).startswith("Who can give me access")


def test_long_message_is_read_at_both_ends_and_no_further():
    text = "Some context. " + "word " * 8000 + "Can anyone help?"
    assert "request" in cues.cues_of(text)
    assert len(cues.words_of(text)) < 600


@given(
    st.lists(st.text("ab ?`@>:.\n1'^\0é\ud800", max_size=40) | st.sampled_from(["is it fixed", "not", "^"]), max_size=5)
)
def test_any_text_gets_a_verdict_with_a_reason_or_none(texts):
    for conversation in conversations(chat(ASK, *(f"ben: {text}" for text in texts)), Setting()):
        assert conversation.verdict.reason


def test_invented_workplaces_score_as_the_docs_say():
    score = scoring.score(scoring.read(Path(__file__).with_name("workplaces.jsonl")), wait=4 * 3600)
    assert min(score.precision, score.recall) >= 0.95
    assert score.urgent_on_top == score.urgent == 11


def test_training_learns_that_an_addressed_asker_has_company(tmp_path):
    lines, links = [], []
    for n in range(40):
        links.append(f"{len(lines)} {len(lines)} -")
        lines.append(f"[{n // 4:02}:{n % 4 * 15:02}] <asker{n}> how do I set up printer {n}?")
        if n % 2:
            links.append(f"{len(lines) - 1} {len(lines)} -")
            lines.append(f"[{n // 4:02}:{n % 4 * 15:02}] <helper> asker{n}: use cups")
    (tmp_path / "log.ascii.txt").write_text("\n".join(lines))
    (tmp_path / "log.annotation.txt").write_text("\n".join(links))
    weights = training.fit(list(training.examples(tmp_path)))
    assert weights["its author is not addressed after"] > 0 > weights["its author is addressed under 2 times"]
    assert weights.keys() <= crowds._weights().keys()


@pytest.mark.parametrize(
    "text",
    [
        "Can someone renew the staging database licence {}?",
        "Could you raise my storage quota in region {}?",
        "the nightly billing export is failing for {}",
        "SEV1: {} is down for all customers, still investigating",
    ],
)
@pytest.mark.parametrize("authors", [("ada", "ada", "ada"), ("ada", "ben", "cyd")])
def test_like_matters_in_a_row_do_not_answer_each_other(text, authors):
    lines = [f"{author}: {text.format(name)}" for author, name in zip(authors, ("north", "south", "east"), strict=True)]
    assert len(still_open(chat(*lines, minutes=1))) == 3


def test_end_of_one_emergency_does_not_end_another():
    said = chat(OUTAGE, "ada: SEV1: search is down for all customers", "ada: search is back up for all customers")
    assert [verdict.ask.id for verdict in still_open(said)] == ["0"]
