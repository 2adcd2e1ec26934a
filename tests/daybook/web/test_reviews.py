import re

import pytest
from django.test import Client

from ledger.models import Event, Gap
from reconciliation import decisions, seen
from reconciliation.models import RetryRequest
from tests.daybook.web.situations import gaps, uncertain_post
from tests.driver import HOUR


@pytest.fixture
def doubt(daybook, support):
    return uncertain_post(daybook, support)


@pytest.fixture
def ana(daybook, client):
    actor = daybook.person("ana")
    client.force_login(actor.user)
    return actor


def send(client, review, action, reason="because", **more):
    return client.post(f"/reviews/{review.pk}/", {"action": action, "reason": reason, **more}, follow=True)


def together(reviews):
    return "/reviews/together/?" + "&".join(f"id={review.pk}" for review in reviews)


def test_a_review_shows_the_frozen_text_as_text_with_each_attempt_and_look(client, ana, doubt):
    page = client.get(f"/reviews/{doubt.pk}/").text
    assert "the news" in page
    assert "<script>alert" not in page
    for words in ["cannot tell whether it arrived", "Daybook sent the post", "The post was not found", "<title>(1) "]:
        assert words in page


def test_a_viewer_looks_and_an_outsider_finds_nothing(daybook, client, doubt):
    edition, review = f"/editions/{doubt.effect.post.edition_id}/", f"/reviews/{doubt.pk}/"
    form = {"action": "confirm", "reason": "x", "review": doubt.pk}
    client.force_login(daybook.person("vi", "viewer").user)
    assert 'name="reason"' not in client.get(review).text
    assert {client.post(path, form).status_code for path in (review, edition, together([doubt]))} == {403}

    client.force_login(daybook.person("oli", team="others").user)
    for path in (review, edition, together([doubt]), "/briefs/ops/sources/"):
        assert client.get(path).status_code == client.get(path, headers={"HX-Request": "true"}).status_code == 404
    assert {client.post(path, form).status_code for path in (review, edition, together([doubt]))} == {404}
    for path in ("/", "/reviews/", "/editions/", "/reviews/?brief=ops", "/editions/?brief=ops"):
        assert not re.search(r"/reviews/\d|/editions/\d|/briefs/ops|<title>\(", client.get(path).text)
    assert daybook.edition() == ("uncertain", None)


@pytest.mark.parametrize(
    ("form", "message"),
    [
        ({"reason": "  "}, "Give a reason"),
        ({"reason": "x" * 2001}, "the most is 2,000"),
        ({"reason": "a\0b"}, "null character"),
        ({"link": "https://example.com/nothing"}, "That link does not lead"),
        ({"seen": "17"}, "does not name what you saw"),
        ({"action": "explode"}, "not one of the choices"),
        ({"action": "approve"}, "not one of the choices"),
    ],
)
def test_a_refusal_keeps_what_was_typed_and_changes_nothing(daybook, client, ana, doubt, form, message):
    form = {"action": "confirm", "reason": "I saw it"} | form
    answer = send(client, doubt, **form)
    assert answer.status_code == 422
    assert all(text in answer.text for text in (message, form["reason"], form.get("link", "")))
    assert daybook.edition() == ("uncertain", None)


def test_the_second_of_two_deciders_is_told_of_the_first(daybook, client, ana, doubt):
    decisions.confirm(doubt, daybook.person("bo"), "it is there")
    page = send(client, doubt, "unrecoverable", "my own words").text
    assert "bo has already decided" in page
    assert "my own words" in page
    assert daybook.edition() == ("confirmed", "attested")


def test_a_stale_form_approves_no_later_request(daybook, client, ana, doubt):
    bo = daybook.person("bo")
    decisions.retry(doubt, bo, "fold it", fold=True)
    shown = seen.token_of(doubt)
    decisions.vote(doubt, bo, "no", approves=False)
    decisions.retry(doubt, bo, "repost it")
    assert "bo has asked for a repost" in send(client, doubt, "approve", seen=shown).text
    assert not Event.objects.filter(action="approved").exists()


def test_a_lone_member_is_told_that_nobody_could_approve(daybook, client, ana, doubt):
    assert "Ask an admin to add a member to the team ops" in send(client, doubt, "retry").text
    daybook.person("bo")
    assert "Too few" not in client.get(f"/reviews/{doubt.pk}/").text


def test_a_retry_that_is_sent_twice_counts_once(daybook, client, ana, support):
    [gap] = gaps(daybook, support)
    shown = re.search(r'name="seen" value="(.+?)"', client.get(f"/reviews/{gap.pk}/").text)[1]
    assert [send(client, gap, "retry", seen=shown).status_code for _ in range(2)] == [200, 422]
    assert Event.objects.values_list("actor", "door").get(action="retried") == ("ana", "web")


def test_check_again_finds_a_post_that_has_since_appeared(daybook, slack, client, ana, support):
    review = uncertain_post(daybook, support, applied=True)
    slack.history_lag = 0
    send(client, review, "check", "")
    daybook.work()
    assert daybook.edition() == ("confirmed", "read_back")
    assert "Closed by evidence" in client.get(f"/reviews/{review.pk}/").text


def test_a_rejected_post_is_sent_once_its_cause_is_mended(daybook, slack, client, ana, support):
    slack.say(support, "the news", ago=HOUR)
    daybook.follow_all(support)
    daybook.destination.is_member = False
    daybook.run()
    daybook.destination.is_member = True
    assert "was not posted to #daily" in send(client, daybook.reviews()[0], "retry").text
    daybook.work()
    assert (slack.times_posted("the news"), daybook.reviews()) == (1, [])


def test_the_extra_copy_of_a_duplicate_is_deleted_on_request(daybook, slack, client, ana, support):
    doubt = uncertain_post(daybook, support, applied=True, repost_approvals=0)
    send(client, doubt, "retry")
    daybook.work()
    daybook.wait(3 * HOUR)
    daybook.work()
    [duplicate] = daybook.reviews("duplicate_post")
    assert "Delete the extra copy" in client.get(f"/reviews/{duplicate.pk}/").text
    send(client, duplicate, "delete_extra")
    daybook.work()
    assert len(slack.messages(daybook.destination)) == 1


def test_reviews_with_one_cause_are_closed_together_or_not_at_all(daybook, slack, client, ana):
    reviews = gaps(daybook, *(slack.add_channel(name) for name in "abc"))
    assert together(reviews).replace("&", "&amp;") in client.get("/reviews/").text
    decisions.confirm(reviews[2], daybook.person("bo"), "read it")
    form = {"action": "unrecoverable", "reason": "gone", "review": [review.pk for review in reviews]}
    assert "bo has already decided" in client.post(together(reviews), form).text
    assert len(daybook.reviews()) == 2
    assert "Closed 2 reviews" in client.post(together(reviews), form | {"review": form["review"][:2]}, follow=True).text
    assert Gap.objects.filter(state="written_off", closed_by=ana.user).count() == 2


@pytest.mark.parametrize("action", ["retry", "fold", "approve"])
def test_reposts_never_go_together(client, ana, doubt, action):
    answer = client.post(together([doubt]), {"action": action, "reason": "all of them", "review": doubt.pk})
    assert (answer.status_code, RetryRequest.objects.count()) == (422, 0)


def test_the_queue_is_filtered(client, ana, doubt):
    def is_listed(query):
        return f'id="review-{doubt.pk}"' in client.get(f"/reviews/?{query}").text

    assert [is_listed(query) for query in ("", "brief=ops&kind=uncertain_post")] == [True, True]
    assert not any(is_listed(query) for query in ("kind=coverage_gap", "show=approval", "show=closed", "kind=x"))
    decisions.retry(doubt, ana, "not there")
    assert is_listed("show=approval")
    decisions.confirm(doubt, ana, "there")
    assert (is_listed(""), is_listed("show=closed")) == (False, True)


def test_a_form_without_its_token_is_refused(daybook, ana, doubt):
    client = Client(enforce_csrf_checks=True)
    client.force_login(ana.user)
    assert "That form was too old" in send(client, doubt, "confirm").text
    assert daybook.reviews() == [doubt]
