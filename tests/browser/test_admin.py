from datetime import UTC, datetime

from playwright.sync_api import expect

from tests.driver import DAY, HOUR


def test_moving_a_bookmark_back_brings_an_older_message_into_the_next_edition(daybook, slack, support, visit):
    slack.say(support, "From Saturday", ago=2 * DAY)
    slack.say(support, "From today", ago=HOUR)
    daybook.follow_all(support, timezone="Europe/Berlin")
    daybook.run()
    page = visit(daybook.person("root", "admin").user, "/briefs/ops/")

    page.get_by_role("link", name="Move a bookmark").click()
    page.get_by_role("link", name="#support").click()
    page.get_by_label("Move to").fill("2027-06-04 12:00")
    page.get_by_label("Move to").press("Enter")
    expect(page.get_by_role("row", name="1 already reported")).to_be_visible()
    page.get_by_role("button", name="Move back and read again").click()
    expect(page.get_by_text("Give a reason")).to_be_visible()
    page.get_by_label("Reason").fill("The weekend was never covered")
    page.get_by_role("button", name="Move back and read again").click()
    expect(page.get_by_text("Moved #support in ops back to Fri 2027-06-04 12:00 CEST")).to_be_visible()

    assert daybook.bookmark().time == datetime(2027, 6, 4, 10, tzinfo=UTC)
    daybook.run_tomorrow()
    assert (slack.times_posted("From Saturday"), slack.times_posted("From today")) == (1, 1)
