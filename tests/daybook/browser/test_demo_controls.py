"""Slack's controls, pressed on the sandbox page of a real demo, with its real listener."""

import pytest
from playwright.sync_api import expect

from tests.daybook.demo.test_demo import demo  # noqa: F401
from tests.daybook.workers.processes import until

pytestmark = pytest.mark.processes


def test_ana_marks_a_line_approves_a_repost_and_starts_her_brief(demo, browser):  # noqa: F811
    page = browser.new_page(base_url=demo.url)
    page.goto("/accounts/login/")
    page.get_by_role("button", name="Sign in as Ana").click()
    until(lambda: "Open for you" in page.goto("/sandbox/home/").text())
    expect(page.get_by_text("Uncertain post in platform")).to_be_visible()

    page.goto("/sandbox/")
    page.get_by_role("button", name="Done").first.click()
    expect(page.get_by_text("marked done by Ana")).to_be_visible()
    page.get_by_role("button", name="Undo").click()
    expect(page.get_by_text("marked done by Ana")).to_have_count(0)

    page.get_by_role("link", name="Ana’s DM").click()
    page.get_by_role("button", name="Approve").click()
    expect(page.get_by_text("Approved by ana")).to_be_visible()

    page.goto("/own-briefs/")
    page.get_by_label("People may start a brief of their own").check()
    page.get_by_role("button", name="Save").click()
    page.goto("/sandbox/home/")
    page.get_by_label("Watch for").fill("walrus")
    page.get_by_role("button", name="Start my brief").click()
    expect(page.get_by_text("Started.")).to_be_visible()
    expect(page.get_by_label("Watch for")).to_have_value("walrus")
    page.close()
