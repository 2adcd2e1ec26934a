import pytest
from django.core.management import call_command

from briefs.config import spec
from briefs.models import Post
from ledger.models import Event
from tests import mail_server
from tests.driver import DAY, HOUR, MINUTE

LEADS = "email:leads@acme.example"


@pytest.fixture
def smtp(settings):
    with mail_server.serving(settings) as server:
        yield server


@pytest.fixture
def brief(daybook, slack, support, smtp):
    slack.say(support, "the walrus memo", ago=HOUR)
    daybook.follow_all(support, destination=LEADS, repost_approvals=0)
    return daybook.person("ana", "admin")


def copies(smtp):
    return sum("the walrus memo" in text for text in smtp.texts())


def decide(daybook, decision, *options):
    [review] = daybook.reviews()
    return daybook("review", decision, review.pk, *options, "--as", "ana", "--reason", "I asked a reader")


def test_a_brief_arrives_as_text_and_html_with_its_key_in_the_message_id(daybook, smtp, brief):
    assert (daybook.run(), daybook.edition()) == (0, ("confirmed", "response"))
    [mail] = smtp.mails
    assert (smtp.recipients, mail["From"]) == ([["leads@acme.example"]], "Daybook <bot@acme.example>")
    assert (mail["Subject"], mail["Message-ID"]) == ("Ops, Monday June 7", "<ops/20270607T090000Z/post@acme.example>")
    assert (copies(smtp), "the walrus memo" in smtp.texts("html")[0]) == (1, True)
    assert daybook("verify").status == daybook("doctor").status == 0


@pytest.mark.parametrize("title", ["=?utf-8?q?x=0D=0ABcc:_eve@evil.example?=", "Übersicht <b>&</b>", ".dot"])
def test_peoples_text_stays_text(daybook, slack, support, smtp, title):
    slack.say(support, "see &lt;img src=x&gt; now", ago=HOUR)
    daybook.follow_all(support, destination=LEADS, title=title)
    daybook.run()
    [mail], [html] = smtp.mails, smtp.texts("html")
    assert (mail["Subject"], mail["Bcc"]) == (f"{title}, Monday June 7", None)
    assert smtp.texts()[0].startswith(title)
    assert ("&lt;img src=x&gt;" in html, "<img" in html, "<b>" in html) == (True, False, False)


@pytest.mark.parametrize(
    "address",
    ["", "leads", "a@acme.example, b@evil.example", "a%evil.example@acme.example", "A <a@acme.example>", "a@b@c.test"],
)
def test_it_takes_one_plain_address(address):
    with pytest.raises(spec.Invalid) as caught:
        spec.parse({"destination": f"email:{address}"})
    assert "one plain address" in dict(caught.value.mistakes)["destination"]


@pytest.mark.parametrize(
    ("domain", "share_outside", "state"),
    [
        ("ACME.example", False, "confirmed"),
        ("sub.acme.example", False, "rejected"),
        ("notacme.example", False, "rejected"),
        ("notacme.example", True, "confirmed"),
    ],
)
def test_only_an_exact_domain_is_inside(daybook, support, smtp, domain, share_outside, state):
    daybook.follow_all(support, destination=f"email:leads@{domain}", share_outside=share_outside)
    daybook.run()
    assert (daybook.edition()[0], len(smtp.mails)) == (state, state == "confirmed")


@pytest.mark.parametrize("share_private", [False, True])
def test_private_text_needs_share_private(daybook, slack, smtp, share_private):
    secret = slack.add_channel("secret", is_private=True)
    slack.say(secret, "the walrus memo", ago=HOUR)
    source = {"from": f"slack:{secret.id}", "include": "all", "share_private": share_private}
    daybook.apply(sources=[source], destination=LEADS, share_outside=True)
    daybook.run()
    assert (len(smtp.mails), copies(smtp)) == (1, share_private)


@pytest.mark.parametrize(
    ("command", "reply"), [("MAIL", "451 Later"), ("RCPT", "450 Later"), ("DATA", "452 Later"), ("RCPT", "hang up")]
)
def test_a_passing_refusal_is_tried_again_by_itself(daybook, smtp, brief, command, reply):
    smtp.next[command] = reply
    daybook.run()
    assert (daybook.edition()[0], daybook.reviews(), copies(smtp)) == ("pending", [], 0)
    daybook.wait(5 * MINUTE)
    assert (daybook.run(), copies(smtp)) == (0, 1)


@pytest.mark.parametrize("command", ["MAIL", "RCPT", "DATA"])
def test_a_lasting_refusal_is_rejected(daybook, smtp, brief, command):
    smtp.next[command] = "550 No"
    daybook.run()
    assert (daybook.edition()[0], len(daybook.reviews("rejected_post")), copies(smtp)) == ("rejected", 1, 0)


@pytest.mark.parametrize("reply", ["hang up", "nonsense"])
def test_a_lost_answer_goes_to_a_person_who_is_promised_no_look(daybook, smtp, brief, client, reply):
    smtp.next["DATA"] = reply
    daybook.run()
    daybook.wait(2 * HOUR)
    daybook.run()
    [review] = daybook.reviews("uncertain_post")
    assert (copies(smtp), Post.objects.get().looked_at, Event.objects.filter(action="looked").count()) == (1, None, 0)
    client.force_login(brief.user)
    page = client.get(f"/reviews/{review.pk}/").text
    assert "cannot look at this destination" in page
    assert not [words for words in ("Check again", "keeps looking", "looks for", "Link to the post") if words in page]
    assert "cannot look" in decide(daybook, "confirm", "--link", "https://mail.example/1").output
    assert decide(daybook, "confirm").status == 0
    assert (daybook.run_tomorrow(), copies(smtp)) == (0, 1)


def test_a_repost_goes_once_under_the_same_message_id(daybook, smtp, brief):
    smtp.next["DATA"] = "hang up"
    daybook.run()
    assert "cannot look for the original" in decide(daybook, "retry").output
    for _ in range(2):
        assert daybook.run() == 0
        daybook.wait(HOUR)
    assert (copies(smtp), len({mail["Message-ID"] for mail in smtp.mails})) == (2, 1)


def restore_after(daybook, forgotten):
    daybook("backup", file := daybook.folder / "backup")
    forgotten()
    call_command("flush", interactive=False)
    assert daybook("restore", file).status == 0


@pytest.mark.parametrize("was_pending", [False, True])
def test_after_a_restore_a_slot_that_may_have_gone_waits_for_a_person(daybook, smtp, brief, client, was_pending):
    if was_pending:
        smtp.next["RCPT"] = "450 Later"
        daybook.run()
        daybook.wait(5 * MINUTE)
    restore_after(daybook, daybook.run)
    assert (daybook.run(), len(smtp.mails)) == (3, 1)
    [review] = daybook.reviews("uncertain_post")
    client.force_login(brief.user)
    page = client.get(f"/reviews/{review.pk}/").text
    assert ("restored from a backup" in page, "Daybook sent the" in page) == (True, was_pending)
    assert daybook("verify").status == 0
    decide(daybook, "confirm")
    assert (daybook.run_tomorrow(), len(smtp.mails), copies(smtp)) == (0, 2, 1)


def test_a_slot_after_the_restore_goes_and_marks_what_may_have_been_told(daybook, smtp, brief):
    restore_after(daybook, daybook.run)
    daybook.wait(DAY)
    daybook.run()
    assert (daybook.reviews(), "possibly sent before" in smtp.texts()[1]) == ([], True)


def test_a_restore_ends_the_approval_of_a_repost_that_may_have_gone(daybook, smtp, brief):
    smtp.next["DATA"] = "hang up"
    daybook.run()
    decide(daybook, "retry")
    restore_after(daybook, daybook.run)
    assert (daybook.run(), copies(smtp)) == (3, 2)
