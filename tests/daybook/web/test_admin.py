from datetime import UTC, datetime

import pytest
from django.apps import apps
from django.contrib import admin
from django.contrib.auth.models import User
from django.db import connection
from django.test.utils import CaptureQueriesContext

from daybook.config import jobs
from daybook.web.admin import base
from daybook.web.admin.tables import TABLES
from ledger.models import MACHINE, Bookmark, Event, Item, Membership, Team
from tests.driver import HOUR

NO_ROLES = {"memberships-TOTAL_FORMS": 0, "memberships-INITIAL_FORMS": 0}


@pytest.fixture
def root(daybook, slack, support, client):
    slack.say(support, "News", ago=HOUR)
    daybook.follow_all(support, timezone="Europe/Berlin")
    daybook.run()
    client.force_login(daybook.person("root", "admin").user)
    return client


@pytest.fixture
def move(daybook, root):
    """Previews a move, and gives what the form would then send to make it."""
    path = f"/admin/ledger/bookmark/{daybook.bookmark().pk}/change/"

    def send(to, **changes):
        plan = root.post(path, {"to": to}).context["plan"]
        shown = {"shown_was": plan.was.isoformat(), "shown_to": plan.to.isoformat()} if plan else {}
        return lambda: root.post(path, {"to": to, "reason": "On purpose", "move": "1"} | shown | changes, follow=True)

    return send


def listing(model):
    return f"/admin/{model._meta.app_label}/{model._meta.model_name}/"


def test_every_ledger_and_review_table_is_there():
    tables = {model for app in ("ledger", "reconciliation") for model in apps.get_app_config(app).get_models()}
    assert {model for model in tables if not admin.site.is_registered(model)} == {Membership}


def test_the_tables_can_be_read_and_not_changed(root):
    for model in TABLES:
        assert {root.get(listing(model), {"q": q}).status_code for q in ["", "1", "ops", "9" * 30]} == {200}
        assert root.post(f"{listing(model)}add/").status_code == 403
        if row := model.objects.first():
            page = f"{listing(model)}{row.pk}/"
            assert root.get(f"{page}change/").status_code == 200
            assert root.post(f"{page}change/").status_code == root.post(f"{page}delete/").status_code == 403


def test_no_list_counts_a_whole_table_or_queries_for_each_row(daybook, slack, support, root):
    slack.on("chat.postMessage", times=None).hang_up()
    counts = []
    for teams in (["ops"], ["ops", "web", "api"]):
        slack.say(support, f"News for {teams}")
        sources = [{"from": "slack:#support", "include": "all"}, "slack:#nowhere"]
        daybook.apply(*({"slug": slug, "sources": sources} for slug in teams))
        daybook.run_tomorrow()
        for slug in teams:
            person = daybook.person(f"{slug}{len(teams)}", team=slug).user
            Membership.objects.get_or_create(user=User.objects.get(username="root"), team=person.memberships.get().team)
        counts.append({})
        own_page = f"{listing(User)}{User.objects.get(username='root').pk}/change/"
        for path in [*map(listing, [*TABLES, Bookmark, Team, User]), own_page]:
            root.get(path)  # content types are cached at first use
            with CaptureQueriesContext(connection) as queries:
                assert root.get(path).status_code == 200
            counts[-1][path] = len(queries)
            counting = [
                query["sql"] for query in queries if "COUNT(" in query["sql"] and "closed_at" not in query["sql"]
            ]
            assert path == own_page or all("LIMIT" in sql for sql in counting)
    assert counts[0] == counts[1]


def test_a_list_past_the_counted_rows_says_so_and_leads_on(root, monkeypatch):
    monkeypatch.setattr(base, "MOST_COUNTED", 2)
    assert "those older than this page" in root.get(listing(Event)).text
    assert not root.get(listing(Item), {"id__lt": Item.objects.earliest("pk").pk}).context["cl"].result_list


def test_a_bookmark_moves_to_a_time_in_the_briefs_zone_once(daybook, move):
    was, press = daybook.bookmark().time, move("2027-06-05 10:00")
    assert daybook.bookmark().time == was
    assert "Moved #support in ops back to" in press().text
    assert "there already" in press().text
    assert daybook.bookmark().time == datetime(2027, 6, 5, 8, tzinfo=UTC)
    assert list(Event.objects.filter(action="moved").values_list("actor", "door")) == [("root", "admin")]


@pytest.mark.parametrize(
    ("to", "changes", "cause"),
    [
        ("2026-10-25 02:30", {}, "happened twice"),
        ("2027-03-28 02:30", {}, "never happened"),
        ("last week", {}, "not an ISO 8601 time"),
        ("2027-06-09 10:00", {}, "into the future"),
        ("2027-06-05 10:00", {"reason": " "}, "Give a reason"),
        ("2027-06-05 10:00", {"shown_to": "2027-06-04T08:00Z"}, "not the one that was previewed"),
        ("2027-06-05 10:00", {"shown_was": ""}, "not the one that was previewed"),
    ],
)
def test_a_wrong_move_is_refused_in_place(daybook, move, to, changes, cause):
    was, page = daybook.bookmark().time, move(to, **changes)().text
    assert cause in page
    assert f'value="{to}"' in page
    assert ("On purpose" in page) == ("reason" not in changes)
    assert daybook.bookmark().time == was


def test_a_move_is_refused_if_the_bookmark_moved_since_its_preview(daybook, move):
    press = move("2027-06-05 10:00")
    daybook.run_tomorrow()
    assert "has moved since the preview" in press().text
    assert not Event.objects.filter(action="moved").exists()


def test_people_and_teams_are_managed_with_audit_events(root):
    root.post(f"{listing(Team)}add/", {"slug": "Web"})
    ops, web = Team.objects.order_by("slug")
    role = {"memberships-TOTAL_FORMS": 1, "memberships-0-team": ops.pk, "memberships-0-role": "viewer"}
    added = root.post(f"{listing(User)}add/", {"username": "ada"} | NO_ROLES | role, follow=True)
    assert "/accounts/password/" in added.text
    ada = User.objects.get(username="ada", is_active=True, is_staff=False)
    moved = {"memberships-INITIAL_FORMS": 1, "memberships-0-id": ada.memberships.get().pk, "memberships-0-team": web.pk}
    root.post(f"{listing(User)}{ada.pk}/change/", role | moved | {"initial-is_active": "True", "is_superuser": "on"})
    assert User.objects.filter(username="ada", is_active=False, is_superuser=True, is_staff=True).exists()
    assert [one.sentence for one in root.get("/audit/?who=root").context["told"]][::-1] == [
        "root created the team web.",
        "root added ada.",
        "root made ada a viewer of ops.",
        "root made ada an admin.",
        "root deactivated ada.",
        "root took ada out of ops.",
        "root made ada a viewer of web.",
    ]


def test_a_name_is_taken_in_any_letter_case(root):
    assert "already a person called root" in root.post(f"{listing(User)}add/", {"username": "Root"} | NO_ROLES).text


def test_a_form_left_open_reactivates_nobody(daybook, root):
    ada = daybook.person("ada").user
    User.objects.filter(pk=ada.pk).update(is_active=False)
    typed = {"initial-is_active": "True", "is_active": "on", "email": "ada@example.com"}
    root.post(f"{listing(User)}{ada.pk}/change/", typed | NO_ROLES)
    assert User.objects.filter(email="ada@example.com", is_active=False).exists()


def test_nobody_is_deleted_and_an_admin_cannot_lock_themselves_out(root):
    page = f"{listing(User)}{User.objects.get().pk}/"
    assert root.post(f"{page}delete/", {"post": "yes"}).status_code == 403
    root.post(f"{page}change/", {"initial-is_active": "True", "initial-is_superuser": "True"} | NO_ROLES)
    assert User.objects.filter(is_active=True, is_superuser=True).exists()


def test_a_teams_page_links_each_job_to_its_own_kind_of_page(root):
    job = jobs.save(jobs.JobSpec(slug="invoices", team="ops"), MACHINE)
    assert 'href="/jobs/invoices/"' in root.get(f"{listing(Team)}{job.team_id}/change/").text
