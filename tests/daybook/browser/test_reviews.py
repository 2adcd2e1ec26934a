import re

from playwright.sync_api import expect

from ledger.models import Event, Gap
from reconciliation import decisions
from tests.daybook.web.situations import gaps, uncertain_post
from tests.driver import DAY, HOUR

PHONE = {"viewport": {"width": 360, "height": 740}, "has_touch": True}
expect.set_options(timeout=15_000)


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def refresh(page):
    """What the page does every few seconds, done now and waited for."""
    page.evaluate("htmx.ajax('GET', location.href, {source: '#live'})")


def test_an_uncertain_post_is_confirmed_on_a_phone(daybook, slack, support, visit):
    uncertain_post(daybook, support, applied=True)
    page = visit(daybook.person("ana").user, **PHONE)
    page.get_by_role("link", name="Uncertain post").click()
    page.get_by_text("Confirm: it arrived").click()
    press(page, "I can see it at the destination")
    page.get_by_label("Link to the post").fill("https://example.com/wrong")
    press(page, "Confirm that it arrived")
    expect(page.get_by_role("alert")).to_contain_text("That link does not lead to a post")
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")

    expect(page.get_by_label("Link to the post")).to_have_accessible_description(re.compile("leave this empty"))
    page.get_by_label("Link to the post").clear()
    page.get_by_role("button", name="Confirm that it arrived").dblclick()
    expect(page.get_by_role("heading", name="Confirmed by ana")).to_be_visible()
    assert (daybook.edition(), slack.times_posted("the news")) == (("confirmed", "attested"), 1)
    assert Event.objects.get(subject_type="review", action="confirmed").reason == "I can see it at the destination"


def test_a_repost_is_asked_for_by_one_account_and_approved_by_another(daybook, slack, support, visit):
    path = f"/reviews/{uncertain_post(daybook, support).pk}/"
    ana, bo = (visit(daybook.person(name).user, path) for name in ("ana", "bo"))
    ana.get_by_text("Retry: post it again").click()
    press(ana, "I looked, and it is not there")
    press(ana, "Ask for a repost")
    expect(ana.get_by_role("heading", name="You asked for a repost")).to_be_visible()
    expect(ana.get_by_text("Approve", exact=True)).to_have_count(0)
    daybook.work()
    assert slack.posts == []

    bo.get_by_text("Approve", exact=True).click()  # it appears by itself
    press(bo, "I looked too, and it is not there")
    press(bo, "Approve the repost")
    expect(bo.get_by_role("status")).to_contain_text("Approved.")
    daybook.work()
    assert (slack.times_posted("the news"), daybook.reviews()) == (1, [])


def test_a_gap_is_written_off_without_scripts(daybook, support, visit):
    gaps(daybook, support)
    page = visit(daybook.person("ana").user, java_script_enabled=False)
    page.get_by_role("link", name="0 of 1 source covered").click()
    page.get_by_role("link", name=re.compile(r"Review \d")).click()
    page.get_by_text("Mark unrecoverable").click()
    page.get_by_role("textbox", name="Reason").fill("The channel was shut")
    press(page, "Write off the span")
    expect(page.get_by_role("heading", name="Marked unrecoverable by ana")).to_be_visible()
    gap = Gap.objects.get()
    assert (gap.state, gap.reason, daybook.bookmark().time) == ("written_off", "The channel was shut", gap.end)


def test_the_queue_is_triaged_from_the_keyboard(daybook, slack, support, visit):
    first, second = gaps(daybook, support, slack.add_channel("eng"))
    page = visit(daybook.person("ana").user, "/reviews/")
    page.keyboard.type("jjjk")
    refresh(page)
    expect(page.locator(f"#review-{first.pk}")).to_be_focused()
    for review, way_there in [(first, "Enter"), (second, "n")]:
        page.keyboard.press(way_there)
        page.wait_for_url(f"**/reviews/{review.pk}/")
        page.keyboard.type("cjust checked")
        with page.expect_navigation():
            page.keyboard.press("Control+Enter")
    page.keyboard.press("q")
    expect(page.get_by_role("heading", name="Nothing needs a person")).to_be_visible()
    assert list(Gap.objects.values_list("state", "reason")) == [("checked", "just checked")] * 2


def test_live_updates_spare_a_form_in_use_and_own_up_when_they_stop(daybook, slack, support, visit):
    first, second = gaps(daybook, support, slack.add_channel("eng"))
    ana = daybook.person("ana")
    page = visit(ana.user, f"/reviews/{first.pk}/")
    decisions.confirm(second, ana, "read it")
    refresh(page)
    assert page.title().startswith("(1) ")
    expect(page.locator("#open-count")).to_have_text("1 open")

    page.keyboard.type("uhalf a thought")
    decisions.confirm(first, daybook.person("bo"), "read it")
    refresh(page)
    expect(page.get_by_role("textbox", name="Reason")).to_have_value("half a thought")

    page.context.clear_cookies(name="sessionid")
    refresh(page)
    expect(page.get_by_text("This page has stopped updating")).to_be_visible()


def test_history_is_browsed_in_the_viewers_zone(daybook, slack, support, visit):
    slack.say(support, "the news", ago=HOUR)
    daybook.follow_all(support, when_quiet="silent")
    daybook.run()
    daybook.wait(2 * DAY)
    daybook.run()
    page = visit(daybook.person("vi", "viewer").user, timezone_id="Asia/Tokyo")
    expect(page.get_by_text("Times are in Asia/Tokyo")).to_be_visible()
    page.wait_for_load_state()
    for tables in (1, 0):
        page.get_by_role("link", name="1 of 1 source covered").click()
        expect(page.get_by_role("rowheader", name="#support")).to_have_count(tables)

    page.get_by_role("link", name="Editions").click()
    expect(page.locator(".badge")).to_have_text(["Quiet", "Missed", "Confirmed"])
    page.get_by_label("State").select_option("Confirmed")
    press(page, "Filter")
    expect(page.locator(".badge")).to_have_text(["Confirmed"])
    page.get_by_role("link", name="Mon 7 Jun 18:00").click()
    expect(page.get_by_role("article")).to_contain_text("the news")
    page.get_by_role("link", name="Later").click()
    expect(page.get_by_text("there was nothing to post")).to_be_visible()
