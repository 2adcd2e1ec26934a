"""Who may open, and post to, each page about briefs, the audit and the admin."""

import pytest
from django.contrib.auth.models import User

from daybook.models import Request
from ledger.models import Event

ID = "00000000-0000-4000-8000-000000000000"
OK, DONE, FORBIDDEN, WALLED = 200, 302, 403, 404
# The answer to a member of another team, a viewer, a member and an admin.
PAGES = {
    ("get", "/briefs/ops/"): (WALLED, OK, OK, OK),
    ("get", "/briefs/ops/why/"): (WALLED, OK, OK, OK),
    ("post", "/briefs/ops/"): (WALLED, FORBIDDEN, DONE, DONE),
    ("post", "/briefs/ops/preview/"): (WALLED, FORBIDDEN, DONE, DONE),
    ("get", f"/briefs/ops/preview/{ID}/"): (WALLED, FORBIDDEN, OK, OK),
    ("get", "/briefs/ops/edit/"): (WALLED, FORBIDDEN, FORBIDDEN, OK),
    ("post", "/briefs/ops/edit/"): (WALLED, FORBIDDEN, FORBIDDEN, OK),
    ("get", "/new-brief/"): (FORBIDDEN, FORBIDDEN, FORBIDDEN, OK),
    ("post", "/new-brief/"): (FORBIDDEN, FORBIDDEN, FORBIDDEN, OK),
    ("get", "/schedule/"): (FORBIDDEN, FORBIDDEN, FORBIDDEN, OK),
    ("get", f"/setup/{ID}/"): (FORBIDDEN, FORBIDDEN, FORBIDDEN, OK),
    ("post", "/setup/"): (FORBIDDEN, FORBIDDEN, FORBIDDEN, DONE),
    ("get", "/why/"): (OK, OK, OK, OK),
    ("get", "/audit/"): (OK, OK, OK, OK),
    ("get", "/audit/export.csv"): (OK, OK, OK, OK),
}
ADMIN_PAGES = ["/admin/", "/admin/auth/user/add/", "/admin/ledger/item/", "/admin/ledger/bookmark/1/change/"]
PEOPLE = [("oli", "member", "others"), ("vic", "viewer"), ("ada",), ("root", "admin")]


@pytest.fixture(autouse=True)
def brief(daybook):
    daybook.apply(sources=["slack:#support"], title="Night shift")


def ask(client, method, path):
    return getattr(client, method)(path, {"action": "pause"} if method == "post" else {})


@pytest.mark.parametrize("column", range(len(PEOPLE)), ids=[person[0] for person in PEOPLE])
def test_each_role_gets_what_it_may(daybook, client, column):
    client.force_login(daybook.person(*PEOPLE[column]).user)
    assert {page: ask(client, *page).status_code for page in PAGES} == {page: PAGES[page][column] for page in PAGES}
    may_act = column >= 2
    assert (Event.objects.filter(action="paused").exists(), Request.objects.exists()) == (may_act, may_act)


def test_everything_sends_a_stranger_or_a_deactivated_person_to_the_one_sign_in(daybook, client):
    for _ in range(2):
        for method, path in [*PAGES, *(("get", path) for path in ADMIN_PAGES)]:
            answer = getattr(client, method)(path, follow=True)
            assert answer.redirect_chain[-1][0].startswith("/accounts/login/?next="), path
        client.force_login(daybook.person(f"root{User.objects.count()}", "admin").user)
        User.objects.update(is_active=False)


def test_the_admin_is_refused_to_a_member(daybook, client):
    client.force_login(daybook.person("ada").user)
    for path in ADMIN_PAGES:
        assert client.get(path, follow=True).status_code == client.post(path, follow=True).status_code == FORBIDDEN
    User.objects.update(is_staff=True)
    assert {client.get(path).status_code for path in ADMIN_PAGES[1:]} == {FORBIDDEN}


def test_a_viewer_is_offered_no_action(daybook, client):
    client.force_login(daybook.person("vic", "viewer").user)
    page = client.get("/briefs/ops/").text
    assert "You are a viewer of ops" in page
    assert 'name="action"' not in page


def test_another_teams_brief_cannot_be_chosen(daybook, client):
    client.force_login(daybook.person("oli", team="others").user)
    assert "Night shift" not in client.get("/why/", {"brief": "ops", "link": "x"}).text
    for path in ["/audit/", "/audit/export.csv"]:
        assert "created the brief" not in client.get(path, {"brief": "ops"}, follow=True).text
