"""A preview, and the check after a save, promise only what a run would do."""

import pytest

from briefs.models import Brief
from briefs.pipeline.preview import preview
from daybook.models import Request
from daybook.workers import page_tasks
from tests.driver import HOUR


@pytest.fixture
def root(daybook, client):
    client.force_login(daybook.person("root", "admin").user)
    return client


def answered(client, url):
    for request in Request.objects.all():
        page_tasks.perform(request.pk)
    return client.get(url).text


TYPED = {"slug": "ops", "schedule": "0 9 * * *", "timezone": "UTC", "sources": "slack:#support"}


@pytest.mark.parametrize("button", [{}, {"preview": ""}])
@pytest.mark.parametrize(
    ("destination", "cause"),
    [
        ("slack:#dialy", "does not exist"),
        ("slack:C0000000404", "does not exist"),
        ("slack:#former", "archived"),
        ("slack:U0000000404", "cannot be reached"),
        ("github:acme/nowhere#1", "does not exist"),
        ("github:acme/ops#404", "does not exist"),
    ],
)
def test_the_form_refuses_a_destination_that_does_not_exist(slack, github, root, destination, cause, button):
    slack.add_channel("former", is_archived=True)
    github.add_repository("acme/ops")
    answer = root.post("/new-brief/", TYPED | {"destination": destination} | button)
    assert cause in answer.context["form"].errors["destination"][0]
    assert not Brief.objects.exists()


def test_an_edit_is_refused_for_a_new_destination_but_not_for_the_one_that_it_had(daybook, root):
    daybook.apply(sources=["slack:#support"], destination="slack:#gone")
    typed = TYPED | {"seen": root.get("/briefs/ops/edit/").context["form"].initial["seen"], "title": "Edited"}
    assert "does not exist" in root.post("/briefs/ops/edit/", typed | {"destination": "slack:#dialy"}).text
    root.post("/briefs/ops/edit/", typed | {"destination": "slack:#gone"})
    assert Brief.objects.values_list("title", "target").get() == ("Edited", "slack:#gone")


@pytest.mark.parametrize("fault", [lambda on: on.status(503), lambda on: on.trickle()])
def test_a_destination_that_cannot_be_checked_is_saved_and_the_page_says_so(slack, root, monkeypatch, fault):
    monkeypatch.setattr("daybook.web.briefs.form.CHECK_SECONDS", 0.2)
    fault(slack.on("*", times=None))
    page = root.post("/new-brief/", TYPED | {"destination": "slack:#daily"}, follow=True).text
    assert ("slack:#daily was not checked" in page, Brief.objects.count()) == (True, 1)


def test_a_destination_that_awaits_its_invitation_is_saved_with_the_remedy(slack, root):
    slack.add_channel("leads", is_member=False)
    page = root.post("/new-brief/", TYPED | {"destination": "slack:#leads"}, follow=True).text
    assert "cannot post to slack:#leads yet, because the bot is not in the channel: type /invite" in page


@pytest.mark.parametrize("destination", ["slack:#dialy", "slack:U0000000404", "github:acme/ops#12"])
def test_a_preview_says_that_its_destination_would_not_take_it(daybook, github, support, root, destination):
    daybook.follow_all(support, destination=destination)
    assert "could not be posted" in answered(root, root.post("/briefs/ops/preview/").url)
    dry = daybook("run", "--dry-run", "ops")
    assert (dry.status, "could not be posted" in dry.output) == (3, True)
    daybook.follow_all(support)
    dry = daybook("run", "--dry-run", "ops")
    assert (dry.status, "could not be posted" in dry.output) == (0, False)


def test_a_preview_links_only_to_reviews_that_exist(daybook, support, settings):
    def links():
        return [span.url for row in preview(Brief.objects.get()).post for span in row.spans if span.text == "Review"]

    settings.DAYBOOK_URL, support.is_member = "https://daybook.example", False
    daybook.follow_all(support)
    assert links() == []
    daybook.run()
    assert links() == [f"https://daybook.example/reviews/{daybook.reviews()[0].pk}/"]


@pytest.mark.parametrize("earlier", [[], ["--extra", "ops"]])
@pytest.mark.parametrize(("schedule", "hours"), [("0 9,15 * * *", 6), ("0 9 * * *", 24)])
def test_a_preview_has_the_pull_requests_of_the_next_scheduled_edition(
    daybook, slack, github, schedule, hours, earlier
):
    github.open_pull(github.add_repository("acme/api"), "Add retries", "ana", reviewers=["bo"], ago=HOUR)
    daybook.apply(sources=["github:acme/api"], reader={"github": "bo"}, schedule=schedule)
    daybook.run()
    daybook.run(*earlier)
    is_previewed = any("Add retries" in row.text for row in preview(Brief.objects.get()).post)
    daybook.wait(hours * HOUR)
    daybook.run()
    assert is_previewed == ("Add retries" in slack.posts[-1].words) == (hours == 24)
