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


def test_a_saved_destination_is_checked_and_one_that_does_not_exist_is_named(slack, support, root):
    typed = {"slug": "ops", "schedule": "0 9 * * *", "timezone": "UTC", "sources": "slack:#support"}
    url = root.post("/new-brief/", typed | {"destination": "slack:#dialy"}).url
    assert "Checking that Daybook can post to slack:#dialy" in root.get(url).text
    assert "cannot post to slack:#dialy:</strong> the channel does not exist" in answered(root, url)
    seen = root.get("/briefs/ops/edit/").context["form"].initial["seen"]
    root.post("/briefs/ops/edit/", typed | {"destination": "slack:#daily", "seen": seen})
    page = answered(root, url)
    assert ("cannot post" in page, "Checking" in page, slack.posts) == (False, False, [])


@pytest.mark.parametrize("destination", ["slack:#dialy", "slack:U0000000404", "github:acme/ops#12"])
def test_a_preview_says_that_its_destination_would_not_take_it(daybook, github, support, root, destination):
    daybook.follow_all(support, destination=destination)
    assert "could not be posted" in answered(root, root.post("/briefs/ops/preview/").url)
    assert "could not be posted" in daybook("run", "--dry-run", "ops").output
    daybook.follow_all(support)
    assert "could not be posted" not in daybook("run", "--dry-run", "ops").output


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
