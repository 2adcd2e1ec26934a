"""Pages that refresh themselves, pages on a phone, and a sign-in that expires under a form."""

import pytest
from django.contrib.sessions.models import Session
from playwright.sync_api import expect

from ledger.models import Gap
from reconciliation import decisions
from tests.daybook.browser.test_reviews import PHONE, press, refresh
from tests.daybook.web.situations import gaps, uncertain_post
from tests.driver import HOUR

PASSWORD = "plum-ladder-41-quartz"
CUT_OFF = """[...document.querySelectorAll('.card :is(td, th, time, .strip i)')]
    .filter((one) => one.getBoundingClientRect().right > one.closest('.card').getBoundingClientRect().right)
    .map((one) => one.outerHTML)"""


def test_a_refresh_keeps_the_focus_and_a_click_that_has_begun(daybook, support, visit):
    review = uncertain_post(daybook, support)
    page = visit(daybook.person("ana").user, f"/reviews/{review.pk}/")
    link = page.get_by_role("link", name=f"Edition {review.effect.post.edition_id}")
    link.focus()
    decisions.retry(review, daybook.person("bo"), "not there")
    refresh(page)
    expect(page.get_by_role("heading", name="bo asked for a repost")).to_be_visible()
    expect(link).to_be_focused()

    link.hover()
    page.mouse.down()
    refresh(page)
    page.mouse.up()
    page.wait_for_url(f"**/editions/{review.effect.post.edition_id}/")


def test_a_refreshed_queue_reads_as_a_fresh_one(daybook, slack, visit):
    first, _, third = gaps(daybook, *(slack.add_channel(name) for name in "abc"))
    ana = daybook.person("ana")
    page = visit(ana.user, "/reviews/")
    page.locator(f"#review-{third.pk}").focus()
    decisions.confirm(first, ana, "read it")
    slack.on("chat.postMessage").hang_up()
    assert daybook.run("--extra", "ops") == 3
    refresh(page)
    expect(page.locator(f"#review-{third.pk}")).to_be_focused()
    assert page.locator("#live").inner_text() == visit(ana.user, "/reviews/").locator("#live").inner_text()


def test_an_open_draft_pauses_updates_with_a_sign_and_an_abandoned_one_does_not(daybook, support, visit):
    review = uncertain_post(daybook, support)
    page = visit(daybook.person("ana").user, f"/reviews/{review.pk}/")
    sign, request = page.get_by_text("Updates are paused"), page.get_by_role("heading", name="bo asked for a repost")
    page.keyboard.type("uhalf a thought")
    decisions.retry(review, daybook.person("bo"), "not there")
    refresh(page)
    expect(sign).to_be_visible()
    expect(request).to_have_count(0)

    page.keyboard.press("Escape")
    refresh(page)
    expect(request).to_be_visible()
    expect(sign).to_be_hidden()
    page.keyboard.press("u")
    expect(page.get_by_role("textbox", name="Reason")).to_have_value("half a thought")
    press(page, "Write off its items")
    expect(page.get_by_role("heading", name="Marked unrecoverable by ana")).to_be_visible()


def test_on_a_phone_nothing_is_cut_off_and_approve_is_on_the_first_screen(daybook, slack, visit):
    channel = slack.add_channel("customer-escalations-europe")
    for number in range(12):
        slack.say(channel, f"news {number} " * 12, ago=HOUR)
    review = uncertain_post(daybook, channel)
    decisions.retry(review, daybook.person("bo"), "not there")
    page = visit(daybook.person("ana").user, f"/reviews/{review.pk}/", **PHONE)
    expect(page.get_by_text("Approve", exact=True)).to_be_in_viewport()
    for path in (page.url, "/", "/briefs/ops/", "/briefs/ops/sources/"):
        page.goto(path)
        assert page.evaluate(CUT_OFF) == []


@pytest.mark.parametrize("has_scripts", [True, False])
def test_a_reason_outlives_an_expired_sign_in(daybook, support, visit, has_scripts):
    [review], ana = gaps(daybook, support), daybook.person("ana").user
    ana.set_password(PASSWORD)
    ana.save()
    page = visit(ana, f"/reviews/{review.pk}/", java_script_enabled=has_scripts)
    page.get_by_text("Mark unrecoverable").click()
    page.get_by_role("textbox", name="Reason").fill("A long & <careful> reason")
    Session.objects.all().delete()
    press(page, "Write off the span")
    page.get_by_label("Name").fill("ana")
    page.get_by_label("Password").fill(PASSWORD)
    press(page, "Sign in")
    expect(page.get_by_text("Your sign-in had expired, so nothing was changed")).to_be_visible()
    press(page, "Write off the span")
    expect(page.get_by_role("heading", name="Marked unrecoverable by ana")).to_be_visible()
    assert Gap.objects.get().reason == "A long & <careful> reason"


def test_a_reason_is_given_back_when_its_form_is_too_old(daybook, support, visit):
    page = visit(daybook.person("ana").user, f"/reviews/{gaps(daybook, support)[0].pk}/")
    page.keyboard.type("ua careful reason")
    page.context.clear_cookies(name="csrftoken")
    press(page, "Write off the span")
    expect(page.get_by_label("The reason that came with the form")).to_have_value("a careful reason")


def test_a_viewer_finds_where_to_change_their_password(daybook, visit):
    viewer = daybook.person("vi", "viewer").user
    viewer.set_password("plum-ladder-41-quartz")
    viewer.save()
    page = visit(viewer, **PHONE)
    page.get_by_role("link", name="Change your password").click()
    expect(page.get_by_label("Old password")).to_be_visible()
