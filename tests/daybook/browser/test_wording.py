"""Words that a page must get right, and keep in sight on a phone."""

import pytest
from django.utils.html import escape
from playwright.sync_api import expect

from briefs import snoozes
from ledger.models import Entry, Name
from reconciliation import decisions
from tests.daybook.browser.test_reviews import PHONE, press
from tests.daybook.web.situations import uncertain_post
from tests.driver import DAY, HOUR

CUT_OFF = """parts => parts.filter(part => {
    const box = part.getBoundingClientRect(), card = part.closest(".card").getBoundingClientRect();
    return box.right > card.right - 8 || part.scrollWidth > Math.ceil(box.width)
}).map(part => part.textContent)"""


@pytest.mark.parametrize(("name", "shown"), [("Ana <b>", "Ana <b> (DM)"), ("", "a DM")])
def test_a_direct_message_is_named_and_not_numbered(daybook, slack, support, client, name, shown):
    reader = slack.add_person("ana")
    review = uncertain_post(daybook, support, destination=f"slack:{reader}")
    Name.objects.update_or_create(
        kind="slack", remote_id=reader, defaults={"name": name, "fetched_at": review.opened_at}
    )
    client.force_login(daybook.person("bo").user)
    home = "/briefs/ops/"
    for path in ["/", home, f"{home}preview/", f"/reviews/{review.pk}/", f"/editions/{review.effect.post.edition_id}/"]:
        page = client.get(path).text
        assert escape(shown) in page, path
        assert reader not in page, path


def test_history_that_is_lost_is_not_called_behind(daybook, support, client):
    daybook.apply(sources=[{"from": f"slack:{support.id}", "retention_days": 2}])
    daybook.run()
    daybook.wait(5 * DAY)
    daybook.run()
    client.force_login(daybook.person("ana").user)
    page = client.get("/briefs/ops/sources/").text
    assert "History lost" in page
    assert "Behind" not in page
    assert '"behind"' in daybook("status", "--json").output


def test_an_approval_is_told_once(daybook, support, visit):
    review = uncertain_post(daybook, support)
    decisions.retry(review, daybook.person("ana"), "not there")
    page = visit(daybook.person("bo").user, f"/reviews/{review.pk}/")
    page.keyboard.type("aagreed")
    press(page, "Approve the repost")
    expect(page.get_by_role("status")).to_contain_text("Approved.")
    expect(page.get_by_text("looks for the original once more")).to_have_count(1)
    expect(page.get_by_role("heading", level=1)).to_contain_text("About to be reposted")


def test_a_phone_shows_each_editions_brief_and_state_whole(daybook, slack, support, visit):
    slack.say(support, "the news", ago=HOUR)
    daybook.follow_all(support, slug="platform-daily")
    daybook.run()
    daybook.wait(365 * DAY)  # dates of another year are the longest
    page = visit(daybook.person("root", "admin").user, **PHONE)
    for path, parts in [
        ("/editions/", ".history td:nth-child(2), .badge"),
        ("/briefs/platform-daily/", ".recent .badge"),
    ]:
        page.goto(path)
        expect(page.locator(parts).last).to_have_text("Confirmed")
        assert page.locator(parts).evaluate_all(CUT_OFF) == []


def test_a_snoozed_item_is_not_blamed_on_the_rules(daybook, slack, support, client):
    link = slack.permalink(support, slack.say(support, "Who can reset my key?", ago=DAY - HOUR))
    daybook.apply(sources=[{"from": f"slack:{support.id}", "include": "questions"}])
    daybook.run()
    ana = daybook.person("ana")
    snoozes.snooze(Entry.objects.get(), None, ana)
    client.force_login(ana.user)
    page = client.get("/briefs/ops/why/", {"link": link}).text
    assert "bring it back, under Snoozes" in page
    assert "an admin can change" not in page
