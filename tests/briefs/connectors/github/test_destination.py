from datetime import UTC, datetime

import pytest

from briefs.connectors.github import markdown
from briefs.connectors.github.connector import GitHub
from ledger.errors import Trouble
from reconciliation.destination import NotApplied, Sent, Unknown
from tests.driver import HOUR

KEY, TARGET, LONG_AGO = "ops/20270607T090000Z/post", "github:acme/ops#12", datetime(2020, 1, 1, tzinfo=UTC)
BODY = markdown.body([], [], KEY)
FULL = "Commenting is disabled on issues with more than 2500 comments"
TOO_QUICK = {"message": "Validation Failed", "errors": [{"message": "was submitted too quickly"}]}


@pytest.fixture
def issue(github):
    return github.open_issue(github.add_repository("acme/ops"), "Daily brief", number=12)


@pytest.fixture
def address(connector, issue):
    return connector.destination.resolve(TARGET, "", False)


def send(connector, address):
    return connector.destination.send(address, "", {"body": BODY})


@pytest.mark.parametrize(
    "fault",
    [
        lambda call: call.status(500),
        lambda call: call.html(502),
        lambda call: call.html(200),
        lambda call: call.answer({}, 201),
        lambda call: call.answer({"errors": [{"message": "Could not resolve to a node with the global id"}]}, 422),
        lambda call: call.hang_up(),
        lambda call: call.cut_off(),
    ],
)
def test_an_unclear_answer_is_unknown_is_not_sent_again_and_is_read_back(github, connector, address, fault):
    fault(github.on("comments.create").apply())
    assert isinstance(send(connector, address), Unknown)
    assert len(github.calls("comments.create")) == 1
    assert [seen.key for seen in connector.destination.find(address, "", LONG_AGO)] == [KEY]


@pytest.mark.parametrize(
    ("spoil", "cause", "lasting"),
    [
        (lambda github, issue: github.stop(), "could not be reached", False),
        (lambda github, issue: github.on("*").rate_limit(30), "slow down", False),
        (lambda github, issue: github.on("*").error("secondary rate limit", status=403), "slow down", False),
        (lambda github, issue: github.on("*").error("an abuse detection mechanism", status=403), "slow down", False),
        (lambda github, issue: github.on("*").html(403), "turned away", False),
        (lambda github, issue: github.on("*").error(FULL, status=403), "as many comments", True),
        (lambda github, issue: github.on("*").answer(TOO_QUICK, 422), "slow down", False),
        (lambda github, issue: github.rename("acme/ops", "acme/new"), "moved", False),
        (lambda github, issue: setattr(github, "dead_token", True), "token", True),
        (lambda github, issue: setattr(issue, "locked", True), "locked", True),
        (lambda github, issue: setattr(issue.repository, "is_archived", True), "archived", True),
        (lambda github, issue: github.delete(issue), "does not exist", True),
        (lambda github, issue: github.on("*").status(422), "refused", True),
    ],
)
def test_a_clear_refusal_is_not_applied(github, connector, issue, address, spoil, cause, lasting):
    spoil(github, issue)
    outcome = send(connector, address)
    assert isinstance(outcome, NotApplied)
    assert (cause in outcome.trouble.cause, outcome.trouble.lasting, github.posts) == (True, lasting, [])


def test_a_repository_made_public_is_rejected_unless_the_brief_allows_it(connector, issue, address):
    issue.repository.is_private = False
    with pytest.raises(Trouble, match="share_outside"):
        connector.destination.resolve(TARGET, address, False)
    assert connector.destination.resolve(TARGET, address, True) == address


def test_the_address_follows_a_rename_though_the_old_name_is_taken(github, connector, issue, address):
    github.rename("acme/ops", "acme/operations")
    github.open_issue(github.add_repository("acme/ops"), "Another", number=12)
    assert isinstance(send(connector, connector.destination.resolve(TARGET, address, False)), Sent)
    assert [post.issue for post in github.posts] == [issue]


@pytest.mark.parametrize("way", ["github", "as_app"])
def test_only_our_own_comments_are_found_on_any_page(request, github, connector, issue, way):
    request.getfixturevalue(way)
    github.page_cap = 2
    for author in ("ada", None, github.app_slug):
        github.comment(issue, BODY, author)
    github.comment(issue, f"quoting {BODY}", github.login)
    address = connector.destination.resolve(TARGET, "", False)
    sent = send(connector, address)
    assert [seen.remote_id for seen in GitHub().destination.find(address, "", LONG_AGO)] == [sent.remote_id]


def test_a_link_counts_only_if_it_leads_to_our_comment_on_this_issue(github, connector, issue, address):
    github.comment_lag = HOUR
    ours, theirs = send(connector, address).link, github.comment(issue, BODY, "ada").url
    elsewhere = github.comment(github.open_issue("acme/ops", "Other"), BODY, github.login).url
    links = [ours, theirs, elsewhere, issue.url, f"{issue.url}#issuecomment-1"]
    assert [link for link in links if connector.destination.find_linked(address, "", link)] == [ours]


def test_a_comment_that_is_gone_counts_as_deleted_but_lost_access_does_not(connector, issue, address):
    sent = send(connector, address)
    for _ in range(2):
        connector.destination.delete(address, sent.remote_id)
    assert issue.comments == []
    issue.repository.is_hidden = True
    with pytest.raises(Trouble, match="cannot see"):
        connector.destination.delete(address, sent.remote_id)


def test_a_brief_arrives_once_as_one_comment_despite_a_502(daybook, slack, github, issue, support):
    for n in range(3):
        slack.say(support, f"Ask @ada about #{n}", ago=HOUR - n)
    github.on("comments.create").apply().html(502)
    daybook.follow_all(support, destination=TARGET, max_lines=1)
    daybook.run()
    [comment] = github.posts
    assert (comment.words.count("@ada"), "<details>" in comment.body, comment.pings) == (3, True, False)
    assert daybook.edition() == ("confirmed", "read_back")
