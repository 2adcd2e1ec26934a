"""A decision names what the person saw, through each door."""

import json
import re

import pytest

from ledger.models import Entry, Gap
from reconciliation import decisions
from reconciliation.models import RetryRequest
from tests.daybook.web.situations import gaps, uncertain_post
from tests.driver import HOUR


@pytest.fixture(params=["page", "together", "shell"])
def look(request, daybook, client):
    """Ana looks at a review. What comes back decides it later, and gives what she is told."""
    client.force_login(daybook.person("ana").user)

    def on_the_site(review):
        path = f"/reviews/{review.pk}/" if request.param == "page" else f"/reviews/together/?id={review.pk}"
        form = dict(re.findall(r'name="(seen[-\d]*)" value="(.+?)"', client.get(path).text))
        form |= {"reason": "because", "review": review.pk}
        return lambda action: client.post(path, form | {"action": action}, follow=True).text

    def in_the_shell(review):
        [token] = [one["seen"] for one in status(daybook)["reviews"] if one["id"] == review.pk]
        assert f"--seen {token}" in daybook("status").output
        return lambda action: daybook("review", action, review.pk, "--as=ana", "--reason=x", "--seen", token).output

    return in_the_shell if request.param == "shell" else on_the_site


def status(daybook):
    return json.loads(daybook("status", "--json").output)


def test_a_newer_edition_than_the_one_seen_is_not_written_off(daybook, slack, support, look):
    slack.say(support, "small news", ago=HOUR)
    daybook.follow_all(support)
    daybook.destination.is_member = False
    daybook.run()
    [review] = daybook.reviews()
    decide = look(review)
    slack.say(support, "SEV1", ago=-HOUR)
    daybook.run_tomorrow()
    assert "A newer edition has taken the place" in decide("unrecoverable")
    assert not Entry.objects.filter(state="written_off").exists()
    look(review)("unrecoverable")
    assert Entry.objects.filter(state="written_off").count() == 2


@pytest.mark.parametrize("action", ["confirm", "unrecoverable"])
def test_a_request_that_was_not_seen_is_not_ended(daybook, support, look, action):
    review = uncertain_post(daybook, support)
    decide = look(review)
    decisions.retry(review, daybook.person("bo"), "not there")
    assert "bo has asked for a repost" in decide(action)
    assert RetryRequest.objects.live().count() == 1


@pytest.mark.parametrize(("action", "state"), [("confirm", "checked"), ("unrecoverable", "written_off")])
def test_a_gap_that_grew_is_closed_only_as_far_as_it_was_seen(daybook, slack, support, look, action, state):
    [review] = gaps(daybook, support)
    start, end, decide = review.gap.start, review.gap.end, look(review)
    slack.say(support, "said after she looked", ago=-HOUR)
    daybook.run_tomorrow()
    grown_to = Gap.objects.get().end
    assert "grown since" in decide(action)
    spans = list(Gap.objects.order_by("pk").values_list("state", "start", "end"))
    assert spans == [(state, start, end), ("open", end, grown_to)]
    assert (daybook.bookmark().time, len(daybook.reviews())) == (end, 1)
    support.is_member = True
    assert (daybook.run_tomorrow(), slack.times_posted("said after she looked")) == (0, 1)
    assert daybook("verify").status == 0


def test_deciding_together_shows_a_live_request_and_leaves_it_unticked(daybook, client, support):
    review = uncertain_post(daybook, support)
    decisions.retry(review, daybook.person("bo"), "readers need it")
    client.force_login(daybook.person("ana").user)
    page = client.get(f"/reviews/together/?id={review.pk}").text
    assert "bo asked for a repost: <q>readers need it</q>" in page
    assert f'name="review" value="{review.pk}">' in page


def test_a_viewer_is_not_offered_to_decide_together(daybook, slack, client):
    reviews = gaps(daybook, *(slack.add_channel(name) for name in "ab"))
    client.force_login(daybook.person("vi", "viewer").user)
    assert "/reviews/together/" not in client.get("/reviews/").text
    assert 'name="reason"' not in client.get(f"/reviews/together/?id={reviews[0].pk}&id={reviews[1].pk}").text


def test_a_command_prints_what_it_decided(daybook, support):
    review = uncertain_post(daybook, support)
    decisions.retry(review, daybook.person("bo"), "not there")
    assert status(daybook)["reviews"][0]["request"] == {"by": "bo", "kind": "repost", "reason": "not there"}
    output = daybook("review", "unrecoverable", review.pk, "--as=bo", "--reason=x").output
    assert (
        f"post of Mon 2027-06-07 09:00 UTC (edition {review.effect.post.edition_id}), for which bo has asked" in output
    )


def test_a_token_that_is_not_the_reviews_own_decides_nothing(daybook, slack):
    first, _ = gaps(daybook, *(slack.add_channel(name) for name in "ab"))
    daybook.person("ana")
    own, other = (review["seen"] for review in status(daybook)["reviews"])
    for token in ["", "nonsense", other, own + "f", own[:-1]]:
        assert daybook("review", "confirm", first.pk, "--as=ana", "--reason=x", "--seen", token).status == 1
    assert len(daybook.reviews()) == 2


def test_a_bookmark_that_moved_since_it_was_seen_is_not_moved(daybook, support):
    def move(token):
        options = ["--to=2027-06-05T09:00", "--as=root", "--reason=x", "--yes", "--seen", token]
        return daybook("bookmark", "ops", "support", *options).status

    def token():
        return status(daybook)["briefs"][0]["sources"][0]["seen"]

    daybook.follow_all(support)
    daybook.person("root", "admin")
    daybook.run()
    stale = token()
    daybook.run_tomorrow()
    was = daybook.bookmark().time
    assert (move(stale), daybook.bookmark().time) == (1, was)
    assert (move(token()), daybook.bookmark().time.day) == (0, 5)
