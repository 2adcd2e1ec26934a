import json

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from github import Auth, Github, GithubException

from daybook.sandbox import GitHub

PULLS = """
query($after: String, $size: Int = 2) {
  repo: repository(owner: "Acme", name: "api") {
    pullRequests(first: $size, after: $after, states: [OPEN], orderBy: {field: CREATED_AT, direction: ASC}) {
      pageInfo { hasNextPage endCursor }
      nodes { number ...Turn }
    }
  }
}
fragment Turn on PullRequest {
  updatedAt
  statusCheckRollup { state }
  reviewRequests(first: 9) { nodes { requestedReviewer { ... on User { login } ... on Team { combinedSlug } } } }
  latestOpinionatedReviews(first: 9) { nodes { state } }
  timelineItems(last: 1, itemTypes: [READY_FOR_REVIEW_EVENT]) { nodes { __typename } }
}
"""


@pytest.fixture
def github():
    with GitHub() as server:
        server.add_repository("acme/api")
        yield server


def connect(url, auth):
    pauses = {"seconds_between_requests": 0, "seconds_between_writes": 0}
    return Github(auth=auth, base_url=url, retry=None, lazy=True, **pauses)


@pytest.fixture(params=["url", "enterprise_url"])
def client(github, request):
    with connect(getattr(github, request.param), Auth.Token(github.token)) as client:
        yield client


def ask(client, query=PULLS, **variables):
    requester = client.requester
    status, _, body = requester.requestJson(
        "POST", requester.graphql_url, input={"query": query, "variables": variables}
    )
    return status, json.loads(body)


def page(client, **variables):
    return ask(client, **variables)[1]["data"]["repo"]["pullRequests"]


def test_cursor_keeps_its_place_when_an_earlier_pull_request_closes(github, client):
    first, *_ = [github.open_pull("acme/api", title) for title in "abc"]
    cursor = page(client)["pageInfo"]["endCursor"]
    github.merge(first)
    rest = page(client, after=cursor)
    assert ([node["number"] for node in rest["nodes"]], rest["pageInfo"]["hasNextPage"]) == ([3], False)


def test_reviews_and_requests_follow_what_people_did(github, client):
    pull = github.open_pull("acme/api", "a", is_draft=True, reviewers=["ana", "ben", "acme/core", None])
    github.mark_ready(pull)
    github.review(pull, "ben", "CHANGES_REQUESTED")
    github.review(pull, "ben", "COMMENTED")
    [node] = page(client)["nodes"]
    reviewers = [each["requestedReviewer"] for each in node["reviewRequests"]["nodes"]]
    assert reviewers == [{"login": "ana"}, {"combinedSlug": "acme/core"}, None]
    assert node["latestOpinionatedReviews"]["nodes"] == [{"state": "CHANGES_REQUESTED"}]
    assert node["timelineItems"]["nodes"] == [{"__typename": "ReadyForReviewEvent"}]


def test_hidden_checks_and_missing_nodes_give_partial_data(github, client):
    pull = github.open_pull("acme/api", "a", checks="SUCCESS")
    pull.repository.hides_checks = True
    query = "query($ids: [ID!]!) { nodes(ids: $ids) { ... on PullRequest { title statusCheckRollup { state } } } }"
    _, answer = ask(client, query, ids=[pull.node_id, "PR_gone"])
    assert answer["data"] == {"nodes": [{"title": "a", "statusCheckRollup": None}, None]}
    errors = [(error["type"], error["path"]) for error in answer["errors"]]
    assert errors == [("FORBIDDEN", ["nodes", 0, "statusCheckRollup"]), ("NOT_FOUND", ["nodes", 1])]


def test_unknown_field_fails_the_whole_query(client):
    message = "Field 'shoeSize' doesn't exist on type 'User'"
    assert ask(client, "{ viewer { login shoeSize } }") == (200, {"errors": [{"message": message}]})


def test_large_page_is_a_502_and_a_rate_limit_is_a_200(github, client):
    github.fails_over = 10
    assert [ask(client, size=size)[0] for size in (11, 10)] == [502, 200]
    github.on("graphql").rate_limit(60)
    status, answer = ask(client)
    assert (status, answer["errors"][0]["type"]) == (200, "RATE_LIMITED")


def test_comment_made_behind_a_500_is_found_on_a_later_page(github, client):
    github.comment(github.open_issue("acme/api", "Briefs"), "first")
    github.page_cap = 1
    github.on("comments.create").apply().status(500)
    issue = client.get_repo("acme/api").get_issue(1)
    with pytest.raises(GithubException):
        issue.create_comment("<!-- key -->`@ana` said so")
    first, ours = issue.get_comments()
    assert (first.user.login, ours.user.login) == ("someone", github.login)
    assert [(post.words, post.pings) for post in github.posts] == [("`@ana` said so", False)]
    ours.delete()
    assert [comment.body for comment in issue.get_comments()] == ["first"]


def test_renamed_repository_redirects_reads_and_takes_no_write(github, client):
    github.open_issue("acme/api", "Briefs")
    github.rename("acme/api", "acme/core")
    status, _, _ = client.requester.requestJson("POST", "/repos/acme/api/issues/1/comments", input={"body": "hello"})
    assert (status, github.posts) == (307, [])
    assert client.requester.requestJsonAndCheck("GET", "/repos/acme/api")[1]["full_name"] == "acme/core"


def test_app_trades_its_key_for_a_token_that_lasts_an_hour(github):
    key = rsa.generate_private_key(65537, 2048).private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    auth = Auth.AppAuth(github.app_id, key.decode()).get_installation_auth(github.installation_id)
    with connect(github.url, auth) as client:
        assert ask(client, "{ viewer { login } }")[1]["data"]["viewer"]["login"] == "daybook[bot]"
        github.skew = 3601
        assert ask(client)[0] == 401
