import io
import re

import pytest
from django.contrib.auth.models import User
from django.test import Client

from daybook.web.accounts import links, people
from ledger.models import MACHINE, Event, Membership
from tests.driver import DAY, MINUTE

PASSWORD = "plum-ladder-41-quartz"
OTHER = "fern-anchor-77-velvet"


@pytest.fixture
def adduser(daybook, monkeypatch):
    def run(line, password=None):
        monkeypatch.setattr("sys.stdin", io.StringIO(password))
        return daybook("adduser", *line.split(), *["--password-stdin"] * (password is not None))

    return run


def sign_in(name, password=PASSWORD, **more):
    return Client().post("/accounts/login/", {"username": name, "password": password, **more})


def roles():
    return sorted(Membership.objects.values_list("user__username", "role", "team__slug"))


@pytest.mark.parametrize("saved", [PASSWORD, f"{PASSWORD}\n", f"\ufeff{PASSWORD}\r\n"])
def test_a_new_member_signs_in_however_the_password_was_saved(adduser, saved):
    assert adduser("ada --role member --team Ops", saved).status == 0
    assert roles() == [("ada", "member", "ops")]
    assert sign_in(" Ada ").status_code == 302
    assert list(Event.objects.order_by("pk").values_list("action", "door")) == [
        ("added", "shell"),
        ("created", "shell"),
        ("joined", "shell"),
    ]


def test_an_admin_is_a_superuser_and_staff(adduser):
    adduser("root --role admin", PASSWORD)
    assert User.objects.filter(username="root", is_superuser=True, is_staff=True).exists()


@pytest.mark.parametrize(
    ("line", "password", "status", "cause"),
    [
        ("ben --role member --team ops", "short", 1, "too short"),
        ("ben --role member --team ops", "password123", 1, "too common"),
        ("ben --role member --team ops", "", 1, "No password came"),
        ("ben --role member", PASSWORD, 2, "--team"),
        ("ben --role member --team a/b", PASSWORD, 1, "For the team"),
        ("b/n --role member --team ops", PASSWORD, 1, "A name has"),
        ("ben --role member --team ops --email ben", PASSWORD, 1, "not an email address"),
        ("ADA --role viewer --team ops", None, 1, "already a person called ada, a member of ops"),
        ("ada --role admin", None, 1, "already a person called ada"),
        ("ada --role member --team web", OTHER, 1, "leave out --password-stdin"),
    ],
)
def test_a_refused_adduser_names_the_cause_and_changes_nothing(adduser, line, password, status, cause):
    adduser("ada --role member --team ops", PASSWORD)
    result = adduser(line, password)
    assert (result.status, cause in result.output) == (status, True), result.output
    assert roles() == [("ada", "member", "ops")]
    assert not User.objects.get().is_superuser
    assert User.objects.get().check_password(PASSWORD)


def test_someone_who_exists_can_join_another_team(adduser):
    adduser("ada --role member --team ops", PASSWORD)
    assert adduser("ada --role viewer --team web").output == "ada is now also a viewer of web.\n"
    assert roles() == [("ada", "member", "ops"), ("ada", "viewer", "web")]


def test_the_link_to_set_a_password_works_once(adduser, client):
    link = re.search(r"/accounts/\S+", adduser("ada --role member --team ops").output)[0]
    client.post(client.get(link).url, {"new_password1": PASSWORD, "new_password2": PASSWORD})
    assert sign_in("ada").status_code == 302
    assert "no longer works" in Client().get(link, follow=True).text


def test_the_link_to_set_a_password_expires(adduser, daybook, client):
    link = re.search(r"/accounts/\S+", adduser("ada --role member --team ops").output)[0]
    daybook.wait(4 * DAY)
    assert "no longer works" in client.get(link, follow=True).text


def test_the_first_admin_link_works_once_even_if_that_admin_leaves(daybook, client):
    link = links.first_admin_link()
    assert "too short" in client.post(link, {"username": "root", "password1": "x", "password2": "x"}).text
    client.post(link, {"username": "root", "password1": PASSWORD, "password2": PASSWORD})
    assert client.get("/admin/").status_code == 200
    assert links.first_admin_link() is None
    User.objects.update(is_active=False)
    assert Client().post(link, {"username": "ben", "password1": OTHER, "password2": OTHER}).status_code == 410
    assert Client().get(links.first_admin_link()).status_code == 200


def test_a_mistyped_first_admin_link_makes_nobody(daybook, client):
    typed = {"username": "root", "password1": PASSWORD, "password2": PASSWORD}
    assert client.post(links.first_admin_link()[:-3] + "/", typed).status_code == 410
    assert not User.objects.exists()


def test_five_wrong_passwords_lock_that_name_for_a_quarter_of_an_hour(adduser, daybook):
    adduser("ada --role member --team ops", PASSWORD)
    adduser("ben --role member --team ops", PASSWORD)
    for name in ["ada", "Ada", "ADA", "adA", "aDa"]:
        sign_in(name, OTHER)
    locked = sign_in("ada")
    assert (locked.status_code, "Too many tries" in locked.text) == (429, True)
    assert sign_in("ben").status_code == 302
    daybook.wait(16 * MINUTE)
    assert sign_in("ada").status_code == 302


def test_signing_in_leads_only_to_this_site(adduser):
    adduser("ada --role member --team ops", PASSWORD)
    assert sign_in("ada", next="/audit/").url == "/audit/"
    assert sign_in("ada", next="https://elsewhere.example/").url == "/"


def test_changing_a_password_needs_the_old_one_and_is_recorded(adduser, client):
    adduser("ada --role member --team ops", PASSWORD)
    client.force_login(User.objects.get())
    new = {"new_password1": OTHER, "new_password2": OTHER}
    assert client.post("/accounts/password/", {"old_password": "wrong", **new}).status_code == 200
    assert client.post("/accounts/password/", {"old_password": PASSWORD, **new}).status_code == 302
    assert sign_in("ada", OTHER).status_code == 302
    assert Event.objects.filter(action="password_set", actor="ada").count() == 1


def test_reactivating_revives_no_session_and_no_link(adduser, client):
    adduser("ada --role member --team ops", PASSWORD), adduser("bo --role member --team ops", PASSWORD)
    bos = sign_in("bo").client
    client.force_login(ada := User.objects.get(username="ada"))
    link = links.password_link(ada)
    for is_active in (False, True):
        people.set_active(ada, is_active, MACHINE)
    assert (client.get("/").status_code, bos.get("/").status_code) == (302, 200)
    assert "no longer works" in Client().get(link, follow=True).text
    assert "no longer works" not in Client().get(links.password_link(ada), follow=True).text
    assert sign_in("ada").status_code == 302
