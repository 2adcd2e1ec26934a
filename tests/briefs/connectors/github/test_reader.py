import pytest

from briefs.connectors.github import spelling
from ledger.models import Item, Source
from tests.driver import DAY, HOUR


@pytest.fixture(autouse=True)
def brief(daybook, api):
    daybook.apply(sources=["github:acme/*"], reader={"github": "ada"})


def open_pulls(github, repository, count):
    return [github.open_pull(repository, f"Change {n}", ago=3 * DAY) for n in range(count)]


def turns():
    return [item.data["turn"] for item in Item.objects.order_by("remote_id")]


@pytest.mark.parametrize(("repositories", "pulls", "most"), [(1, 25, 2), (40, 150, 5), (1, 1000, 41)])
def test_pull_requests_cost_few_requests(daybook, github, api, repositories, pulls, most):
    homes = [api, *(github.add_repository(f"acme/r{n}") for n in range(1, repositories))]
    for n in range(pulls):
        github.open_pull(homes[n % repositories], f"Change {n}")
    assert daybook.run() == 0
    assert Item.objects.filter(is_open=True).count() == pulls
    assert len(github.requests) <= most


def test_closed_ones_are_read_down_to_the_cursor_and_no_further(daybook, github, api):
    for n, pull in enumerate(open_pulls(github, api, 130)):
        github.merge(pull, ago=HOUR if n < 30 else 2 * DAY)
    daybook.run()
    assert (turns(), len(github.requests)) == (["merged"] * 30, 3)


def test_one_that_vanished_is_looked_up_by_id(daybook, github, api):
    deleted, closed, _ = open_pulls(github, api, 3)
    daybook.run()
    github.delete(deleted)
    closed.state = "CLOSED"
    assert daybook.run_tomorrow() == 0
    assert turns() == ["deleted", "closed", "needs_reviewer"]


def test_access_lost_during_a_look_up_is_not_taken_for_a_deletion(daybook, github, api):
    [pull] = open_pulls(github, api, 1)
    daybook.run()
    pull.state = "CLOSED"
    github.on("graphql", lambda call: "ById" in call.args["query"]).before(lambda: setattr(api, "is_hidden", True))
    assert (daybook.run_tomorrow(), turns()) == (3, ["needs_reviewer"])


def test_an_unchanged_pull_request_is_not_written_again(daybook, github, api):
    open_pulls(github, api, 30)
    daybook.run()
    before = list(Item.objects.order_by("pk").values_list("change"))
    daybook.run_tomorrow()
    assert list(Item.objects.order_by("pk").values_list("change")) == before


def test_the_page_is_halved_until_github_can_answer(daybook, github, api):
    open_pulls(github, api, 10)
    github.fails_over = 6
    assert (daybook.run(), len(turns())) == (0, 10)
    assert [call.args["variables"]["size"] for call in github.requests[1:]] == [25, 12, 6, 6]


def test_the_total_that_worked_is_kept_between_steps_and_runs(daybook, github, api, monkeypatch):
    monkeypatch.setattr("briefs.pipeline.reading.STEP_SECONDS", 0)
    for home in [api, *(github.add_repository(f"acme/r{n}") for n in range(9))]:
        open_pulls(github, home, 6)
    github.fails_over = 20
    assert (daybook.run(), len(turns()), daybook.run_tomorrow()) == (0, 60, 0)
    asked = [call.args["variables"] for call in github.requests if "Pages" in call.args["query"]]
    totals = [one["size"] * sum(name.startswith("id") for name in one) for one in asked]
    assert (totals[0], max(totals[1:])) == (40, 20)


def test_a_total_that_was_lowered_by_a_passing_fault_grows_back(daybook, github, api):
    open_pulls(github, api, 170)
    github.on("graphql", skip=1).html(502)
    assert daybook.run() == 0
    assert [call.args["variables"]["size"] for call in github.requests[1:]] == [25, *[12] * 10, 24, 24, 24]


@pytest.mark.parametrize("way", ["hidden", "too slow"])
def test_one_repository_fails_alone_and_keeps_its_cursor(daybook, slack, github, api, way):
    web = github.add_repository("acme/web")
    daybook.apply(sources=["github:acme/web", "github:acme/api"], reader={"github": "ada"})
    daybook.run()
    cursor = Source.objects.get(name="acme/web").cursor
    github.open_pull(api, "Add retries", reviewers=["ada"])
    if way == "hidden":
        web.is_hidden = True
    else:
        github.on("graphql", lambda call: web.node_id in call.args["variables"].values(), times=None).html(504)
    assert daybook.run_tomorrow() == 3
    assert (slack.times_posted("Add retries"), slack.times_posted("acme/web could not be read")) == (1, 1)
    assert Source.objects.get(name="acme/web").cursor == cursor


def test_a_hole_in_a_page_fails_the_read(daybook, github, api):
    error = {"type": "FORBIDDEN", "path": ["r0", "open"], "message": "Resource not accessible"}
    github.on("graphql", skip=1).answer({"data": {"r0": {"open": None}}, "errors": [error]})
    assert daybook.run() == 3
    assert (Source.objects.get().cursor, "permission" in Source.objects.get().error) == (None, True)


def test_a_window_resumes_after_its_last_stored_page(daybook, github, api, monkeypatch):
    monkeypatch.setattr("briefs.pipeline.reading.STEP_SECONDS", 0)
    open_pulls(github, api, 60)
    assert (daybook.run(), len(turns()), len(github.requests)) == (0, 60, 4)


def test_a_page_token_that_is_refused_starts_the_list_again(daybook, github, api):
    open_pulls(github, api, 30)
    error = {"type": "INVALID_CURSOR_ARGUMENTS", "path": ["r0", "open"]}
    github.on("graphql", skip=2).answer({"data": {"r0": None}, "errors": [error]})
    assert (daybook.run(), len(turns())) == (0, 30)


def test_the_cursor_is_never_past_githubs_clock(daybook, github):
    github.skew = -HOUR
    daybook.run()
    assert Source.objects.get().cursor.timestamp() <= github.now()


def test_a_renamed_repository_is_followed_and_its_links_are_located(daybook, github, api):
    _, pull = open_pulls(github, api, 2)
    daybook.run()
    github.rename(api, "acme/Core")
    assert daybook.run_tomorrow() == 0
    located = spelling.locate(f"{pull.url}/files?w=1")
    item = Item.objects.get(located.item, source=Source.objects.get(located.source))
    assert (item.remote_id, item.source.name) == (pull.node_id, "acme/Core")
    assert pull.title not in str(item.data)
