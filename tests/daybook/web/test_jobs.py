import csv
import io
import re
from html import unescape

import pytest
from django.contrib.auth.models import User
from django.utils.html import strip_tags

from ledger.models import MACHINE, Effect, Event
from reconciliation import decisions, holds
from tests.daybook.web.situations import Mailer, uncertain_post
from tests.driver import DAY, HOUR

MARKUP = "<script>alert(1)</script>"


@pytest.fixture
def mailer(daybook):
    return Mailer(schedule="0 10 * * *")


@pytest.fixture
def ada(daybook, client):
    actor = daybook.person("ada", "admin")
    client.force_login(actor.user)
    return actor


def words(response):
    return " ".join(unescape(strip_tags(response.text)).split())


def in_every_trouble(daybook, mailer, ada, text="no answer"):
    """Returns the address of each page that tells of it."""
    ben = daybook.person("ben")
    mailer.run(108, lose=[101, 103, 105], refuse=[102, 104], key=f"{text}/{{}}", words=text)
    mailer.fail_to_read(f"{text} 1", text)
    mailer.fail_to_read(f"{text} 2", text)
    mailer.lose_history(f"{text} 3", text)
    daybook.wait(2 * HOUR)
    daybook.run()
    approved, asked, given_up = daybook.reviews("uncertain_effect")
    for review in (approved, asked):
        decisions.retry(review, ben, text)
    decisions.vote(approved, ada, text, approves=True)
    decisions.mark_unrecoverable(given_up, ada, text)
    decisions.retry(daybook.reviews("rejected_effect")[0], ada, text)
    holds.hold_all(MACHINE)
    job, kinds = mailer.job, ("uncertain_effect", "rejected_effect", "coverage_gap")
    return [
        *("/", "/reviews/", "/reviews/?show=closed", "/audit/", "/jobs/invoices/", "/jobs/invoices/?key=absent"),
        *(f"/reviews/{review.pk}/" for review in job.reviews.all()),
        *(f"/jobs/invoices/effects/{effect.pk}/" for effect in job.effects.all()),
        *(f"/jobs/invoices/bookmarks/{cursor.pk}/" for cursor in job.cursors.all()),
        *("/reviews/together/?" + "&".join(f"id={one.pk}" for one in daybook.reviews(kind)) for kind in kinds),
    ]


def test_no_page_speaks_of_a_job_as_of_a_brief(daybook, mailer, ada, client):
    for path in in_every_trouble(daybook, mailer, ada):
        response = client.get(path)
        assert response.status_code == 200, path
        assert not re.findall(r".{0,30}(?:post|edition|fold|\bitems?\b).{0,30}", words(response), re.IGNORECASE), path


def test_keys_payloads_and_reasons_stay_text(daybook, mailer, ada, client):
    pages = [client.get(path).text for path in in_every_trouble(daybook, mailer, ada, f"={MARKUP}")]
    assert not any(MARKUP in page for page in pages)
    assert "&lt;script&gt;" in pages[1]
    cells = [
        cell for row in csv.reader(io.StringIO(client.get("/audit/export.csv").getvalue().decode())) for cell in row
    ]
    assert f"'={MARKUP}" in cells
    assert not any(cell.startswith("=") for cell in cells)


def test_a_payload_shows_the_characters_that_would_hide(daybook, mailer, ada, client):
    mailer.run(lose=[102], words="café\u202e")
    assert '"note": "café\\u202e"' in words(client.get(f"/reviews/{daybook.reviews()[0].pk}/"))


def test_another_team_finds_nothing_of_a_job(daybook, mailer, ada, client):
    paths = in_every_trouble(daybook, mailer, ada)
    client.force_login(daybook.person("eve", team="other").user)
    for path in [*paths, "/audit/export.csv"]:
        response = client.get(path)
        is_list = path in ("/", "/reviews/", "/reviews/?show=closed", "/audit/", "/audit/export.csv")
        assert response.status_code == (200 if is_list else 404), path
        assert not is_list or b"invoices" not in response.getvalue()


def test_an_installation_with_only_jobs_opens_on_their_three_answers(daybook, mailer, ada, client):
    mailer.run(lose=[102])
    page = words(client.get("/"))
    assert "Job Schedule Coverage Delivery" in page.replace(
        "JobScheduleCoverageDelivery", "Job Schedule Coverage Delivery"
    )
    assert all(answer in page for answer in ("Last run: today 09:00", "1 of 1 source covered", "1 uncertain"))


def test_jobs_and_briefs_share_one_queue_and_keep_their_own_words(daybook, support, mailer, ada, client):
    post = uncertain_post(daybook, support)
    mailer.run(lose=[102])
    [effect] = daybook.reviews("uncertain_effect")

    def listed(query=""):
        return [int(pk) for pk in re.findall(r'id="review-(\d+)"', client.get(f"/reviews/?{query}").text)]

    assert listed() == [post.pk, effect.pk]
    assert (listed("kind=uncertain_post"), listed("kind=uncertain_effect")) == ([post.pk], [effect.pk])
    assert listed("brief=invoices") == [effect.pk]
    assert re.findall(r'id="((?:brief|job)-\w+)"', client.get("/").text) == ["brief-ops", "job-invoices"]


def test_a_job_is_offered_no_fold_and_no_link(daybook, mailer, ada, client):
    mailer.run(lose=[102])
    path = f"/reviews/{daybook.reviews()[0].pk}/"
    page = client.get(path).text
    assert re.findall(r'name="action" value="(\w+)"', page) == ["confirm", "retry", "unrecoverable"]
    assert 'name="link"' not in page
    for unoffered in ({"action": "fold"}, {"action": "confirm", "link": "https://example.com/"}):
        assert client.post(path, unoffered | {"reason": "why not"}).status_code == 422


def test_a_jobs_reviews_are_decided_together(daybook, mailer, ada, client):
    mailer.run(lose=[101, 103])
    ids = [review.pk for review in daybook.reviews()]
    client.post(f"/reviews/together/?id={ids[0]}&id={ids[1]}", {"review": ids, "action": "confirm", "reason": "seen"})
    assert (daybook.reviews(), mailer.job.effects.filter(evidence="attested").count()) == ([], 2)


def test_an_effect_is_found_by_its_key_and_only_in_its_own_job(daybook, mailer, ada, client):
    Mailer("other").run(104)
    mailer.run()
    page = words(client.get("/jobs/invoices/", {"key": " invoice/102 "}, follow=True))
    assert all(fact in page for fact in ("An effect of invoices", "mail-102", "The job sent the effect"))
    for absent in ("invoice/104", "invoice/1", "\0"):
        assert "never offered this key" in words(client.get("/jobs/invoices/", {"key": absent}))
    foreign = Effect.objects.get(key="invoice/104")
    assert client.get(f"/jobs/invoices/effects/{foreign.pk}/").status_code == 404


def test_a_jobs_page_lists_its_runs_and_missed_slots(daybook, mailer, ada, client):
    mailer.fail_to_read()
    daybook.wait(DAY)
    daybook.run()
    page = words(client.get("/jobs/invoices/"))
    assert all(fact in page for fact in ("did not run for this slot", "the shop is down", "1 missed in 30 days"))


def test_an_admin_sets_a_bookmark_after_a_preview_and_with_a_reason(daybook, mailer, ada, client):
    mailer.run()
    path = f"/jobs/invoices/bookmarks/{mailer.job.cursors.get().pk}/"
    assert "not a position" in client.post(path, {"to": "NaN"}).text
    preview = client.post(path, {"to": "105", "action": "preview"}).text
    form = dict(re.findall(r'name="(seen|shown_to)" value="([^"]+)"', preview)) | {"to": "105", "action": "move"}
    assert "Give a reason" in client.post(path, form).text
    form["reason"] = "invoiced by hand"
    assert "not the position that was previewed" in client.post(path, form | {"to": "106"}).text
    assert "has moved since" in client.post(path, form | {"seen": "0"}).text
    client.force_login(daybook.person("ben").user)
    assert client.post(path, form).status_code == 403
    client.force_login(User.objects.get(username="ada"))
    assert client.post(path, form).status_code == 302
    mailer.run(107)
    assert mailer.sent == [101, 102, 103, 106, 107]
    assert "ada moved the bookmark in orders from 103 to 105." in words(client.get("/audit/?about=Coverage"))


def test_a_member_releases_a_held_job_and_a_viewer_cannot(daybook, mailer, client):
    holds.hold_all(MACHINE)
    client.force_login(daybook.person("val", "viewer").user)
    assert "held since a restore" in client.get("/jobs/invoices/").text
    assert client.post("/jobs/invoices/", {"reason": "fine"}).status_code == 403
    client.force_login(daybook.person("ben").user)
    assert client.post("/jobs/invoices/", {"reason": " "}).status_code == 422
    client.post("/jobs/invoices/", {"reason": "nothing was sent since"})
    mailer.run()
    assert (mailer.sent, Event.objects.get(action="released").actor) == ([101, 102, 103], "ben")
