import pytest

from briefs.models import Post
from daybook.sandbox.github.records import Run
from ledger.models import Entry, Item
from tests.driver import DAY, HOUR

ADA = {"github": "ada"}
EVERYTHING = [{"from": "github:acme/api", "include": "all"}]


@pytest.fixture
def brief(daybook, api):
    """Runs a brief, a day later each time, and gives its headings, lines and notes."""

    def run(days=0, **options):
        if options or not days:
            daybook.apply(**{"sources": ["github:acme/api"], "max_lines": 30} | options)
        daybook.wait(days * DAY)
        assert daybook.run() == 0
        rows = [row for row in Post.objects.latest("pk").rows if row["kind"] in ("heading", "line", "note")]
        texts = ["".join(span["text"] for span in row["spans"]) for row in rows]
        return [text for text in texts if text != "Nothing needs attention."]

    return run


def reasons():
    return list(Entry.objects.filter(is_latest=True).order_by("item__remote_id").values_list("reason", flat=True))


def test_the_first_rule_that_fits_says_whose_turn_it_is(brief, github, api):
    def pull(*reviews, **fields):
        opened = github.open_pull(api, "T", "ada", ago=3 * HOUR, **fields)
        for by, state in reviews:
            github.review(opened, by, state, ago=2 * HOUR)
        return opened

    changes, approval = ("ben", "CHANGES_REQUESTED"), ("cyd", "APPROVED")
    expected = {
        pull(
            changes, approval, checks="FAILURE", reviewers=["dov"]
        ): "changes requested · on dov to review · checks failing",
        pull(approval, checks="ERROR", mergeable="CONFLICTING"): "checks failing",
        pull(approval, mergeable="CONFLICTING"): "has a conflict",
        pull(approval, reviewers=["dov"]): "ready to merge",
        pull(approval, requires_review=True): "ready to merge",
        pull(approval, checks="PENDING"): "approved · checks running",
        pull(reviewers=["acme/platform", "dov"]): "on acme/platform, dov to review",
        pull(reviewers=["acme/platform"]): "on acme/platform to review",
        pull(reviewers=[None]): "on a team to review",
        pull(reviewers=["copilot[bot]"]): "needs a reviewer",
        pull(("cyd", "DISMISSED")): "needs a reviewer",
        pull(("ben", "COMMENTED")): "has review comments",
        pull(("ben", "COMMENTED"), reviewers=["dov"]): "has review comments · on dov to review",
        pull(("ada", "COMMENTED"), ("copilot[bot]", "COMMENTED")): "needs a reviewer",
        pull(("stamp[bot]", "APPROVED"), requires_review=True): "needs a reviewer",
        pull(approval, is_queued=True): "will merge itself",
        pull(approval, merges_itself=True): "will merge itself",
        pull(approval, base="topic-1"): "approved, on top of an open pull request",
        (asked_again := pull(changes, approval)): "on ben to review",
    }
    github.request_review(asked_again, "ben", ago=2 * HOUR)
    lines = {line.rpartition(" · ")[0] for line in brief(sources=EVERYTHING)[1:]}
    assert lines == {f"api#{pull.number} T · ada · {words}" for pull, words in expected.items()}


def test_a_reader_gets_what_is_their_turn_with_broken_ones_first(brief, github, api):
    github.open_pull(api, "Mine", "Ada", ago=5 * HOUR)
    github.open_pull(api, "Broken", "ada", checks="FAILURE", ago=HOUR)
    github.open_pull(api, "Asked", None, reviewers=["Ada"], ago=3 * HOUR)
    github.open_pull(api, "Ours", "ben", reviewers=["acme/platform"], ago=2 * HOUR)
    github.open_pull(api, "Another team's", "ada", reviewers=["acme/web"])
    github.open_pull(api, "Shared", "ben", reviewers=["acme/platform", "cyd"], checks="FAILURE", ago=HOUR)
    assert brief(reader=ADA | {"github_teams": ["acme/platform"]}) == [
        "Review",
        "api#3 Asked · +10 −2 · 3 hours",
        "api#4 Ours · ben · +10 −2 · on acme/platform to review · 2 hours",
        "api#6 Shared · ben · +10 −2 · checks failing · on acme/platform, cyd to review · 1 hour",
        "Your pull requests",
        "api#2 Broken · checks failing · 1 hour",
        "api#1 Mine · needs a reviewer · 5 hours",
    ]


def test_a_team_hears_after_one_working_day_or_three(brief, github, api):
    github.open_pull(api, "Unasked", "eli")
    github.review(github.open_pull(api, "Approved", "eli"), "ben")
    github.open_pull(api, "Slow", "eli", reviewers=["ada"])
    assert brief() == ["Nothing new · 3 still open"]
    assert brief(1) == [
        "Needs a reviewer",
        "api#1 Unasked · eli · +10 −2 · 1 day",
        "Ready to merge",
        "api#2 Approved · eli · +10 −2 · 1 day",
    ]
    assert "Stuck" not in brief(1)
    assert brief(1)[2:4] == ["Stuck", "api#3 Slow · on ada to review · 3 days"]


@pytest.mark.parametrize("fields", [{"checks": "FAILURE"}, {"mergeable": "CONFLICTING"}, {"checks": "SUCCESS"}])
def test_pushes_comments_and_reruns_are_not_news_and_keep_the_age(brief, github, api, fields):
    pull = github.open_pull(api, "T", "ada", **fields)
    github.review(pull, "ben")
    first = brief(reader=ADA)[1].rpartition(" · ")[0]
    github.push(pull)
    github.comment(pull, "Trying again")
    second = brief(1)[1]
    assert (second.startswith(first), second.endswith("still waiting, 1 day")) == (True, True)
    vars(pull).update(fields)
    assert brief(1)[1] == f"{first} · still waiting, 2 days"


def test_a_change_of_reason_is_news_though_updated_at_stands_still(brief, github, api):
    pull = github.open_pull(api, "T", "ada", ago=5 * DAY)
    brief(reader=ADA)
    pull.checks = "FAILURE"
    assert brief(1)[1] == "api#1 T · checks failing · under an hour"


def test_other_reviewers_coming_and_going_are_no_news_to_a_reader(brief, github, api):
    pull = github.open_pull(api, "T", "eli", reviewers=["ada", "ben"])
    brief(reader=ADA)
    github.review(pull, "ben", "COMMENTED")
    github.request_review(pull, "cyd")
    assert brief(1)[1].endswith("still waiting, 1 day")


def test_time_as_a_draft_is_not_time_waited(brief, github, api):
    github.mark_ready(github.open_pull(api, "T", "eli", is_draft=True, reviewers=["ada"], ago=9 * DAY), ago=HOUR)
    assert brief(reader=ADA)[1].endswith("1 hour")


def test_checks_that_the_token_cannot_see_are_said_to_be_unknown(brief, github, api):
    api.hides_checks = True
    github.review(github.open_pull(api, "T", "ada"), "ben")
    assert "ready to merge · checks unknown" in brief(reader=ADA)[1]


def test_a_merge_is_a_line_once_only_with_all_and_only_after_the_start(brief, github, api):
    old = github.open_pull(api, "Old", ago=9 * DAY)
    github.merge(old, ago=5 * DAY)
    github.comment(old, "Thanks")
    github.close(github.open_pull(api, "Dropped"))
    github.merge(new := github.open_pull(api, "New", "eli"))
    assert brief(sources=EVERYTHING) == ["Pull requests", "api#3 New · eli · merged"]
    github.comment(new, "Thanks")
    assert brief(1) == []
    github.merge(github.open_pull(api, "Quiet", "eli"))
    assert brief(1, sources=["github:acme/api"]) == []


def test_each_skip_has_its_reason(brief, github, api):
    github.open_pull(api, "T", is_draft=True)
    github.open_pull(api, "T", "releases[bot]")
    github.open_pull(api, "T", "Robo")
    github.open_pull(api, "T", labels=["WIP"])
    github.open_pull(api, "The Migration, part 2")
    assert brief(sources=EVERYTHING, ignore_authors=["robo"], ignore_labels=["wip"], mute=["migration"]) == []
    assert reasons() == [
        "it is a draft",
        "a bot opened it, and no person was asked to review it",
        "its author is in ignore_authors",
        'its label "wip" is in ignore_labels',
        '"migration" is muted',
    ]
    api.is_archived = True
    brief(1)
    assert set(reasons()) == {"its repository is archived"}


def test_an_idle_one_joins_a_linked_count_until_it_wakes_or_closes(brief, github, api):
    waking, closing = (github.open_pull(api, "T", reviewers=["ada"], ago=days * DAY) for days in (19, 60))
    assert brief(reader=ADA)[2:] == ["1 pull request idle for 20 days or more"]
    assert brief(1) == ["Nothing new · 2 pull requests idle for 20 days or more"]
    assert "repo%3Aacme%2Fapi" in str(Post.objects.latest("pk").payload)
    github.comment(waking, "Any news?")
    github.close(closing)
    assert [line[:6] for line in brief(1)] == ["Review", "api#1 "]


@pytest.mark.parametrize("mention", [True, False])
def test_only_the_person_whose_turn_it_is_is_mentioned_and_only_on_request(brief, slack, github, api, mention):
    people = {"ada": "U0000000ADA", "eli": "U0000000ELI"}
    github.open_pull(api, "T", "eli", reviewers=["Ada"])
    brief(sources=EVERYTHING, mention=mention, people=people)
    sent = str(slack.calls("chat.postMessage")[0].args)
    assert (people["ada"] in sent, people["eli"] in sent) == (mention, False)


@pytest.mark.parametrize("mergeable", ["MERGEABLE", "UNKNOWN"])
@pytest.mark.parametrize(
    ("runs", "words"),
    [
        ([Run("tests", "SUCCESS"), Run("lint", "FAILURE", False)], "ready to merge · an optional check failed"),
        ([Run("tests", "CANCELLED"), Run("tests", "SUCCESS")], "ready to merge"),
        ([Run("tests", "SUCCESS"), Run("tests", "FAILURE")], "checks failing"),
    ],
)
def test_only_the_latest_run_of_a_required_check_can_fail(brief, github, api, runs, words, mergeable):
    github.review(github.open_pull(api, "T", "ada", checks="FAILURE", runs=runs, mergeable=mergeable), "ben")
    assert brief(reader=ADA)[1] == f"api#1 T · {words} · under an hour"


def test_only_red_pull_requests_are_asked_about(brief, github, api):
    def asked_about():
        calls = [call.args for call in github.requests if call.args.get("query", "").startswith("query Checks")]
        return {one for args in calls for one in args["variables"].values()}

    _, other = (github.open_pull(api, "T", "ada", checks="SUCCESS") for _ in range(2))
    brief(reader=ADA)
    assert asked_about() == set()
    other.checks = "FAILURE"
    brief(1)
    assert asked_about() == {other.node_id}


def test_the_top_of_a_stack_is_ready_once_the_one_below_has_merged(brief, github, api):
    below = github.open_pull(api, "Below", "ada", reviewers=["cyd"])
    github.review(github.open_pull(api, "Above", "ada", base=below.head), "ben")
    assert "Above" not in str(brief(reader=ADA))
    github.merge(below)
    assert brief(1)[1].startswith("api#2 Above · ready to merge")


def test_bumps_are_counted_but_security_fixes_and_other_bots_requests_get_lines(brief, github, api):
    for name in ("left-pad", "lodash"):
        github.open_pull(api, f"Bump {name} from 1 to 2", "dependabot[bot]", reviewers=["ada"])
    github.open_pull(api, "Update dependency jinja2 to v4 [SECURITY]", "renovate[bot]")
    github.open_pull(api, "Fix the importer", "agent[bot]", reviewers=["ada"], ago=9 * DAY)
    assert [line.partition(" · ")[0] for line in brief()] == [
        "Needs a reviewer",
        "api#3 Update dependency jinja2 to v4 [SECURITY]",
        "Stuck",
        "api#4 Fix the importer",
        "2 routine dependency updates",
    ]


def test_pull_requests_that_the_first_release_stored_are_no_news_and_stay_idle(brief, github, api):
    github.open_pull(api, "Told", "ada", ago=DAY)
    github.review(github.open_pull(api, "Idle", "ada", ago=60 * DAY), "ben", "COMMENTED", ago=50 * DAY)
    brief(reader=ADA)
    for item in Item.objects.all():
        old = {key: value for key, value in item.data.items() if key not in ("asked", "is_reviewed", "base", "head")}
        Item.objects.filter(pk=item.pk).update(data=old | {"turn": "needs_reviewer"}, fingerprint="older")
    _, told, idle = brief(1)
    assert ("still waiting" in told, idle) == (True, "1 pull request idle for 20 days or more")


def test_a_shared_repository_is_narrowed_to_any_of_its_labels_authors_and_review_requests(brief, github, api):
    github.open_pull(api, "T", labels=["Billing"])
    github.open_pull(api, "T", "Ada")
    github.open_pull(api, "T", reviewers=["acme/billing", "cyd"])
    github.open_pull(api, "T", "billing", labels=["ada"], reviewers=["acme/web"])
    ours = {"labels": ["billing"], "authors": ["ada"], "review_requests": ["acme/billing"]}
    assert sorted(line[:5] for line in brief(sources=[EVERYTHING[0] | ours])[1:]) == ["api#1", "api#2", "api#3"]
    assert "narrowed" in reasons()[3]


def test_a_sources_own_wait_replaces_the_working_days(brief, github, api):
    github.open_pull(api, "Waited", reviewers=["ada"], ago=3 * HOUR)
    github.open_pull(api, "Young", reviewers=["ada"], ago=HOUR)
    lines = brief(sources=[{"from": "github:acme/api", "wait_hours": 2}])
    assert lines == ["Stuck", "api#1 Waited · on ada to review · 3 hours"]
