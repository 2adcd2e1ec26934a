from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect

from daybook.web.accounts import people
from ledger.models import Team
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


@pytest.mark.parametrize("meanwhile", ["lowered", "taken out"])
def test_a_persons_form_left_open_restores_no_role(daybook, visit, meanwhile):
    ada, root = daybook.person("ada").user, daybook.person("root", "admin")
    page = visit(root.user, f"/admin/auth/user/{ada.pk}/change/")
    if meanwhile == "lowered":
        people.set_role(ada, Team.objects.get(), "viewer", root)
    else:
        people.leave(ada, Team.objects.get(), root)
    roles = list(ada.memberships.values_list("role"))
    page.get_by_label("Email").fill("ada@example.com")
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.get_by_role("cell", name="ada@example.com")).to_be_visible()
    assert list(ada.memberships.values_list("role")) == roles


def test_changing_a_role_that_was_ended_meanwhile_is_refused(daybook, visit):
    ada, root = daybook.person("ada", "viewer").user, daybook.person("root", "admin")
    page = visit(root.user, f"/admin/auth/user/{ada.pk}/change/")
    people.leave(ada, Team.objects.get(), root)
    page.locator("[name=memberships-0-role]").select_option("member")
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.get_by_text("Somebody has taken them out of a team")).to_be_visible()
    assert not ada.memberships.exists()
