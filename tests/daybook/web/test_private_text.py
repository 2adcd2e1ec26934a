"""Private text that a brief does not share is for admins and for the person whose direct message it went to."""

import json
import re

import pytest
from django.contrib.auth.models import User

from briefs.models import Edition, Inbox
from daybook.models import Request
from daybook.web.accounts import people
from daybook.workers import page_tasks
from ledger.models import Entry
from tests.driver import HOUR

ADA, BEN = "U0000000ADA", "U0000000BEN"
SECRETS = ["walrus", "narwhal", "manatee", "dugong"]
NO_ROLES = {"memberships-TOTAL_FORMS": 0, "memberships-INITIAL_FORMS": 0}


@pytest.fixture
def managers(daybook, slack):
    for member_id, name in [(ADA, "Ada"), (BEN, "Ben")]:
        slack.add_person(name, id=member_id)
    for name, role in [("ada", "member"), ("ben", "member"), ("vic", "member"), ("root", "admin")]:
        daybook.person(name, role)
    assert daybook("adduser", "ada", "--slack", ADA.lower()).status == 0
    assert daybook("adduser", "ben", "--slack", BEN).status == 0
    return slack.add_channel("managers", is_private=True, members=[ADA])


@pytest.fixture
def links(slack, managers, support):
    """A line that is carried, a muted message, one that no rule fits, and an alert, which makes a note."""
    alerts = slack.add_channel("pages", is_private=True, members=[ADA])
    slack.say(support, f"<@{ADA}> a public matter", ago=HOUR)
    said = [(managers, f"<@{ADA}> the walrus"), (managers, "narwhal"), (managers, "manatee"), (alerts, "dugong")]
    return [slack.permalink(channel, slack.say(channel, text, ago=HOUR)) for channel, text in said]


def follow(daybook, to=ADA, **options):
    sources = [{"from": "slack:#managers"} | options, {"from": "slack:#pages", "include": "alerts"} | options]
    daybook.apply(sources=[*sources, "slack:#support"], destination=f"slack:{to}", reader={"slack": to}, mute="narwhal")


def sign_in(client, name):
    client.force_login(User.objects.get(username=name))


def secrets_in(text):
    return [secret for secret in SECRETS if secret in text]


def read_by(client, name, links=()):
    sign_in(client, name)
    paths = ["/", "/editions/", "/reviews/", "/audit/", "/audit/export.csv"]
    paths += [f"/editions/{edition.pk}/" for edition in Edition.objects.all()]
    pages = [*map(client.get, paths), *(client.get("/briefs/ops/why/", {"link": link}) for link in links)]
    assert {page.status_code for page in pages} == {200}
    return secrets_in("".join(page.getvalue().decode() for page in pages))


def preview(client, name):
    sign_in(client, name)
    url = client.post("/briefs/ops/preview/").url
    page_tasks.perform(request_id := url.split("/")[-2])
    return url, json.dumps(Request.objects.get(pk=request_id).result)


def test_only_admins_and_the_reader_read_private_text(daybook, client, links):
    follow(daybook)
    daybook.run()
    read = {name: read_by(client, name, links) for name in ("ada", "root", "ben", "vic")}
    assert read == {"ada": SECRETS, "root": SECRETS, "ben": [], "vic": []}
    page = client.get(f"/editions/{Edition.objects.get().pk}/").text
    assert "a public matter" in page
    assert "#managers: Private text" in page


def test_a_teammate_snoozes_a_line_without_reading_it(daybook, client, links):
    follow(daybook)
    daybook.run()
    sign_in(client, "vic")
    entry = Entry.objects.get(item__text__contains="walrus")
    done = client.post(f"/editions/{Edition.objects.get().pk}/", {"entry": entry.pk}, follow=True)
    assert "Snoozed by vic" in done.text
    assert read_by(client, "vic", links) == []


def test_a_teammate_decides_a_review_without_reading_its_private_lines(daybook, slack, client, links):
    follow(daybook)
    slack.on("chat.postMessage").hang_up()
    daybook.run()
    [review] = daybook.reviews()
    sign_in(client, "ada")
    assert "walrus" in client.get(f"/reviews/{review.pk}/").text
    sign_in(client, "vic")
    page = client.get(f"/reviews/{review.pk}/").text
    assert (secrets_in(page), "#managers: Private text" in page) == ([], True)
    seen = re.search(r'name="seen" value="(.*?)"', page)[1]
    client.post(f"/reviews/{review.pk}/", {"action": "unrecoverable", "reason": "too late", "seen": seen})
    assert not daybook.reviews()


@pytest.mark.parametrize("change", ["unshared", "removed"])
def test_old_lines_are_hidden_once_their_source_is_no_longer_shared(daybook, client, links, change):
    follow(daybook, share_private=True)
    daybook.run()
    assert read_by(client, "vic", links) == SECRETS
    if change == "unshared":
        follow(daybook)
    else:
        daybook.apply(sources=["slack:#support"])
    assert read_by(client, "vic", links) == []


def test_old_lines_are_hidden_once_their_channel_turns_private(daybook, slack, client, support):
    link = slack.permalink(support, slack.say(support, "walrus", ago=HOUR))
    daybook.person("vic", "viewer")
    daybook.follow_all(support)
    daybook.run()
    assert read_by(client, "vic", [link]) == ["walrus"]
    support.is_private = True
    daybook.run_tomorrow()
    assert read_by(client, "vic", [link]) == []


def test_a_new_reader_gains_nothing_that_went_to_the_old_one(daybook, client, links):
    follow(daybook)
    daybook.run()
    follow(daybook, to=BEN)
    assert read_by(client, "ben", links) == []
    daybook.run_tomorrow()
    assert read_by(client, "ben", links) == []


def test_a_teammates_preview_neither_shows_nor_stores_private_text(daybook, client, links):
    follow(daybook)
    url, stored = preview(client, "vic")
    assert secrets_in(stored + client.get(url).text) == []
    assert "a public matter" in stored
    assert secrets_in(client.get(preview(client, "ada")[0]).text) == SECRETS


def test_a_stored_preview_hides_what_was_unshared_since(daybook, client, links):
    follow(daybook, share_private=True)
    url, _ = preview(client, "vic")
    assert secrets_in(client.get(url).text) == SECRETS
    follow(daybook)
    assert secrets_in(client.get(url).text) == []


def test_a_reader_who_left_the_channel_gains_no_new_text(daybook, slack, client, managers, links):
    follow(daybook)
    daybook.run()
    managers.members.remove(ADA)
    daybook.wait(HOUR)
    later = slack.permalink(managers, slack.say(managers, f"<@{ADA}> has left, so: orca", ago=60))
    url, stored = preview(client, "ada")
    assert "orca" not in stored + client.get(url).text + client.get("/briefs/ops/why/", {"link": later}).text
    sign_in(client, "root")
    assert "orca" in client.get("/briefs/ops/why/", {"link": later}).text


def test_a_slack_id_belongs_to_one_account_and_adduser_never_replaces_one(daybook, managers):
    new = ("adduser", "cyd", "--role", "viewer", "--team", "ops", "--slack")
    assert "is the Slack id of ada" in daybook(*new, ADA).output
    assert "For the Slack id" in daybook(*new, "#general").output
    assert not people.find("cyd")
    assert f"ada has the Slack id {ADA}. An admin" in daybook("adduser", "ada", "--slack", "U0000000CYD").output
    assert daybook("adduser", "nobody", "--slack", "U0000000CYD").status == 2
    assert daybook(*new, "U0000000CYD").status == 0
    assert people.slack_id(people.find("cyd")) == "U0000000CYD"


def test_an_admin_gives_and_clears_a_slack_id(client, managers):
    def save(name, typed, was=""):
        fields = {"slack_id": typed, "initial-slack_id": was, "is_active": "on", "initial-is_active": "True"}
        path = f"/admin/auth/user/{people.find(name).pk}/change/"
        assert f'name="initial-slack_id"{f" value={json.dumps(was)}" * bool(was)}' in client.get(path).text
        return client.post(path, NO_ROLES | fields)

    sign_in(client, "root")
    assert "is the Slack id of ada" in save("vic", ADA).text
    save("ada", "", was=ADA), save("vic", ADA)
    assert dict(Inbox.objects.values_list("user__username", "target")) == {"ben": f"slack:{BEN}", "vic": f"slack:{ADA}"}
    assert f"root gave vic the Slack id {ADA}." in client.get("/audit/").text
