from playwright.sync_api import expect

from briefs.config import editing
from briefs.models import Brief
from daybook.models import Request
from daybook.workers import page_tasks
from tests.daybook.web.test_brief_form import EVERY_KEY
from tests.driver import HOUR


def test_an_admin_goes_from_setup_to_a_first_preview(daybook, slack, support, visit):
    slack.say(support, "An outage in Lisbon", ago=HOUR)
    page = visit(daybook.person("root", "admin").user, "/setup/")
    page.get_by_role("link", name="Make the first brief").click()

    page.get_by_label("Slug").fill("ops")
    page.get_by_label("Cron schedule").fill("15 7 * * 1")
    page.get_by_label("Time zone").fill("Europe/Lisbon")
    expect(page.locator("#timetable")).to_contain_text("At 07:15 on Monday, Europe/Lisbon time.")
    expect(page.locator("#timetable")).to_contain_text("Mon 14 Jun, 07:15")
    page.get_by_role("textbox", name="Sources").fill("slack:#support")
    page.get_by_label("Watch for").fill("outage")
    page.get_by_role("button", name="Create and preview").click()
    expect(page.get_by_role("alert")).to_have_text("Nothing was saved. Mend Destination.")
    page.locator("#id_destination").fill("slack:#daily")
    page.get_by_role("button", name="Create and preview").click()

    expect(page.get_by_text("Reading the sources")).to_be_visible()
    page_tasks.perform(Request.objects.get().pk)
    expect(page.get_by_role("article", name="The post")).to_contain_text("An outage in Lisbon")
    assert slack.times_posted("Lisbon") == 0


def test_without_javascript_the_form_sends_every_key_back_unchanged(daybook, visit):
    daybook.apply(EVERY_KEY)
    page = visit(daybook.person("root", "admin").user, "/briefs/ops/edit/", java_script_enabled=False)
    page.get_by_label("Title").fill("Renamed")
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("Renamed")
    assert editing.describe(Brief.objects.get()) == EVERY_KEY | {"title": "Renamed"}
