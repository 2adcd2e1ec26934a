from playwright.sync_api import expect

from briefs import own
from briefs.config import editing
from briefs.models import Brief
from tests.driver import HOUR


def sign_in(page, provider, button, subject):
    # The provider's page names a style sheet on the internet.
    page.route(lambda url: url.startswith("https:"), lambda route: route.fulfill(body="", content_type="text/css"))
    page.route(f"{provider.url}/favicon.ico", lambda route: route.fulfill(body=""))
    page.get_by_role("button", name=button).click()
    page.get_by_placeholder("sub").fill(subject)
    page.get_by_role("button", name="Authorize", exact=True).click()


def test_a_new_colleague_signs_in_with_slack_and_gets_a_first_brief(daybook, slack, github, provider, visit):
    github.add_repository("acme/api")
    admin = visit(daybook.person("root", "admin").user, "/admin/")
    admin.get_by_role("link", name="Own briefs").click()
    admin.get_by_label("People may start").check()
    admin.get_by_label("Repositories").fill("acme/api")
    admin.get_by_role("button", name="Save").click()
    expect(admin.get_by_text("Own briefs are on.")).to_be_visible()

    ben = provider.knows_member(slack.add_person("ben"))
    support, _ = slack.add_channel("support", members=[ben]), slack.add_channel("random", members=[ben])
    slack.say(support, f"<@{ben}> can you look at the Lisbon invoice?", ago=6 * HOUR)
    page = visit(timezone_id="Europe/Lisbon")
    sign_in(page, provider, "Sign in with Slack", ben)
    expect(page.get_by_role("heading", level=1)).to_have_text("My brief")

    page.get_by_label("#random").uncheck()
    page.get_by_label("Search by name").fill("API")
    expect(page.get_by_label("#support")).to_be_hidden()
    page.get_by_label("acme/api").check()
    expect(page.get_by_text("2 of 3 chosen.")).to_be_visible()
    page.get_by_label("Wed").uncheck()
    page.get_by_label("Time", exact=True).fill("07:45")
    page.get_by_role("button", name="Start my brief").click()
    expect(page.get_by_text("The first one is on its way")).to_be_visible()

    daybook.work()
    brief = Brief.objects.get()
    assert (brief.schedule, brief.timezone) == ("45 7 * * 1,2,4,5", "Europe/Lisbon")
    assert own.wishes_of(brief).sources == [f"slack:{support.id}", "github:acme/api"]
    [post] = slack.posts
    assert slack.channels[post.channel].dm_with == ben
    assert "Lisbon invoice" in post.words

    page.get_by_role("button", name="Pause").click()
    expect(page.get_by_role("button", name="Resume")).to_be_visible()
    page.get_by_role("button", name="Stop").click()
    expect(page.get_by_role("button", name="Start my brief")).to_be_visible()


def test_a_company_sign_in_lets_a_colleague_in_and_tells_a_stranger_why_not(daybook, provider, visit):
    page = visit()
    sign_in(page, provider, "Sign in with Okta", provider.knows("eve", email="eve@else.example", email_verified=True))
    expect(page.get_by_role("alert")).to_contain_text("eve@else.example is not an account")
    sign_in(page, provider, "Sign in with Okta", provider.knows("ada", email="ada@acme.example", email_verified=True))
    expect(page.get_by_role("link", name="ada~sso")).to_be_visible()


def test_an_admin_picks_by_name_and_can_still_type(daybook, slack, github, support, visit):
    github.add_repository("acme/api")
    github.add_repository("acme/web")
    ada = slack.add_person("Ada")
    slack.add_channel("sales")
    daybook.apply(sources=[{"from": f"slack:{support.id}", "include": "all"}, "slack:#daily", "github:acme/api"])
    page = visit(daybook.person("root", "admin").user, "/briefs/ops/edit/")

    expect(page.get_by_label("#support")).to_be_checked()
    expect(page.get_by_text(f"{support.id} is #support.")).to_be_visible()
    page.get_by_label("#daily").uncheck()
    page.get_by_label("#sales").check()
    page.get_by_label("Search by name").fill("web")
    page.get_by_label("acme/web").check()
    expect(page.locator("#destinations [label=Ada]")).to_have_attribute("value", f"slack:{ada}")
    page.get_by_label("Destination", exact=True).fill(f"slack:{ada}")
    expect(page.get_by_text(f"{ada} is Ada.")).to_be_visible()

    page.get_by_label("Login to add").fill("ada-l")
    page.get_by_role("button", name="Add", exact=True).click()
    expect(page.get_by_text("Pick one person from the list.")).to_be_visible()
    page.get_by_label("Slack member to add").fill("ada")
    page.get_by_label("Slack member to add").press("Enter")
    expect(page.locator("#id_people")).to_have_value(f"ada-l = {ada}")

    page.get_by_label("Cron schedule").fill("15 7 * * 1-2")
    expect(page.get_by_label("Time", exact=True)).to_have_value("07:15")
    expect(page.get_by_label("Wed", exact=True)).not_to_be_checked()
    page.get_by_label("Fri", exact=True).check()
    expect(page.locator("#timetable")).to_contain_text("Friday")
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.get_by_text("Saved.")).to_be_visible()

    described = editing.describe(Brief.objects.get())
    kept = {"from": f"slack:{support.id}", "include": "all"}
    assert described["sources"] == [kept, "github:acme/api", "slack:#sales", "github:acme/web"]
    assert described["people"] == {"ada-l": ada}
    expect(page.get_by_text("It posts to Ada (DM)")).to_be_visible()
    assert described["schedule"] == "15 7 * * 1,2,5"
