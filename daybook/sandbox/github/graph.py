"""GitHub's records under the names of its GraphQL schema."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from daybook.sandbox.github.executor import connection
from daybook.sandbox.github.forge import Forge
from daybook.sandbox.github.records import Comment, Issue, PullRequest, Repository, iso
from daybook.sandbox.wire import Json, Refused

NO_CHECKS = Refused("FORBIDDEN", message="Resource not accessible by personal access token")


class TooSlow(Exception):
    """The query would outlast GitHub's ten seconds."""


def typed(typename: str, **fields: Any) -> Json:
    return {"__typename": typename, **fields}


def listing(things: Iterable[Any], view: Callable[[Any], Json]) -> Callable[[Json], Json | Refused]:
    return lambda args: connection(things, args, view)


def missing(what: str) -> Refused:
    return Refused("NOT_FOUND", message=f"Could not resolve to {what}.")


def actor(login: str | None) -> Json | None:
    """Unlike REST, GraphQL gives an app's login without "[bot]"."""
    if login is None:
        return None
    if "/" in login:
        owner, _, slug = login.partition("/")
        return typed("Team", slug=slug, name=slug, combinedSlug=login, organization=typed("Organization", login=owner))
    kind = "Bot" if login.endswith("[bot]") else "User"
    return typed(kind, id=f"U_{login}", login=login.removesuffix("[bot]"), name=None)


def review(record: Json) -> Json:
    at = iso(record["at"])
    return typed("PullRequestReview", author=actor(record["by"]), state=record["state"], submittedAt=at, createdAt=at)


def reviews(pull: PullRequest, args: Json) -> Json | Refused:
    wanted = args.get("states")
    return connection([each for each in pull.reviews if not wanted or each["state"] in wanted], args, review)


def event(record: Json) -> Json:
    reviewer = {"requestedReviewer": actor(record["reviewer"])} if "reviewer" in record else {}
    return typed(record["type"], createdAt=iso(record["at"]), **reviewer)


def timeline(pull: PullRequest, args: Json) -> Json | Refused:
    wanted = args.get("itemTypes")
    events = [
        each for each in pull.events if not wanted or re.sub(r"\B([A-Z])", r"_\1", each["type"]).upper() in wanted
    ]
    return connection(events, args, event)


@dataclass
class Graph:
    """What one viewer can see, in one query."""

    forge: Forge
    viewer: str
    asked_for: int = 0  # open pull requests

    def root(self) -> Json:
        return typed(
            "Query",
            viewer=typed("User", id=f"U_{self.viewer}", login=self.viewer),
            repository=lambda args: self._named(f"{args['owner']}/{args['name']}"),
            node=lambda args: self._node(args["id"]),
            nodes=lambda args: self._nodes(args["ids"]),
            repositoryOwner=lambda args: self._owner(args["login"]),
        )

    def _afford(self, size: int) -> None:
        self.asked_for += size
        if self.forge.fails_over is not None and self.asked_for > self.forge.fails_over:
            raise TooSlow

    def _named(self, full_name: str) -> Json | Refused:
        repository = self.forge.visible(full_name)
        return self._repository(repository) if repository else missing(f"a Repository with the name '{full_name}'")

    def _nodes(self, ids: list[str]) -> list[Json | Refused] | Refused:
        if len(ids) > 100:
            return Refused("ARGUMENT_LIMIT", message="You may not provide more than 100 node ids.")
        self._afford(len(ids))
        return [self._node(node_id) for node_id in ids]

    def _node(self, node_id: str) -> Json | Refused:
        match record := self.forge.nodes.get(node_id):
            case Repository(is_hidden=False):
                return self._repository(record)
            case Issue() if not record.repository.is_hidden:
                return self._issue(record)
            case Comment() if not record.issue.repository.is_hidden:
                return self._comment(record)
        return missing(f"a node with the global id of '{node_id}'")

    def _owner(self, login: str) -> Json | None:
        owned = [each for each in self.forge.repositories if each.owner.lower() == login.lower()]

        def repositories(args: Json) -> Json | Refused:
            shown = [
                each for each in owned if not each.is_hidden and args.get("isArchived") in (None, each.is_archived)
            ]
            by_name = (args.get("orderBy") or {}).get("field") == "NAME"
            return connection(shown, args, self._repository, lambda each: [each.name.lower() if by_name else each.id])

        return typed("Organization", login=owned[0].owner, repositories=repositories) if owned else None

    def _repository(self, repository: Repository) -> Json:
        return typed(
            "Repository",
            id=repository.node_id,
            databaseId=repository.id,
            name=repository.name,
            nameWithOwner=repository.full_name,
            owner=lambda args: self._owner(repository.owner),
            url=repository.url,
            isPrivate=repository.is_private,
            visibility="PRIVATE" if repository.is_private else "PUBLIC",
            isArchived=repository.is_archived,
            pullRequests=lambda args: self._pulls(repository, args),
            issue=lambda args: self._numbered(repository, args["number"], Issue),
            issueOrPullRequest=lambda args: self._numbered(repository, args["number"], Issue, PullRequest),
        )

    def _numbered(self, repository: Repository, number: int, *kinds: type[Issue]) -> Json | Refused:
        issue = repository.issues.get(number)
        if issue is None or type(issue) not in kinds:
            return missing(f"an issue or pull request with the number of {number}")
        return self._issue(issue)

    def _pulls(self, repository: Repository, args: Json) -> Json | Refused:
        states = args.get("states") or ["OPEN", "CLOSED", "MERGED"]
        if "OPEN" in states:
            self._afford(args.get("first") or args.get("last") or 0)
        pulls = [each for each in repository.issues.values() if isinstance(each, PullRequest) and each.state in states]
        by_update = (args.get("orderBy") or {}).get("field") == "UPDATED_AT"
        if self.forge.page_cap < (args.get("first") or 0) <= 100:
            args = {**args, "first": self.forge.page_cap}
        return connection(
            pulls, args, self._issue, lambda pull: [pull.updated_at if by_update else pull.created_at, pull.number]
        )

    def _issue(self, issue: Issue) -> Json:
        fields = typed(
            "Issue",
            id=issue.node_id,
            number=issue.number,
            title=issue.title,
            url=issue.url,
            state=issue.state,
            closed=issue.state != "OPEN",
            locked=issue.locked,
            author=actor(issue.author),
            createdAt=iso(issue.created_at),
            updatedAt=iso(issue.updated_at),
            closedAt=iso(issue.closed_at),
            labels=listing(issue.labels, lambda name: typed("Label", name=name)),
            comments=lambda args: connection(self.forge.listed_comments(issue), args, self._comment, lambda c: [c.id]),
            repository=lambda args: self._repository(issue.repository),
        )
        return fields | self._pull(issue) if isinstance(issue, PullRequest) else fields

    def _pull(self, pull: PullRequest) -> Json:
        runs = [
            typed(
                "CheckRun", name=name, conclusion=result, isRequired=is_required, startedAt=iso(pull.committed_at + n)
            )
            for n, (name, result, is_required) in enumerate(pull.all_runs)
        ]
        rollup = pull.checks and typed("StatusCheckRollup", state=pull.checks, contexts=listing(runs, dict))
        checks = NO_CHECKS if pull.repository.hides_checks else rollup
        oid = f"{pull.repository.id:016x}{pull.number:016x}{pull.pushes:08x}"
        commit = typed("Commit", oid=oid, committedDate=iso(pull.committed_at), statusCheckRollup=checks)
        return typed(
            "PullRequest",
            isDraft=pull.is_draft,
            merged=pull.state == "MERGED",
            mergedAt=iso(pull.closed_at) if pull.state == "MERGED" else None,
            additions=pull.additions,
            deletions=pull.deletions,
            headRefOid=oid,
            headRefName=pull.head,
            baseRefName=pull.base,
            isCrossRepository=False,
            isInMergeQueue=pull.is_queued,
            autoMergeRequest=typed("AutoMergeRequest", enabledAt=iso(pull.created_at)) if pull.merges_itself else None,
            mergeable=pull.mergeable,
            mergeStateStatus=pull.merge_state,
            reviewDecision=pull.decision,
            reviewRequests=listing(pull.reviewers, lambda who: typed("ReviewRequest", requestedReviewer=actor(who))),
            reviews=lambda args: reviews(pull, args),
            latestOpinionatedReviews=listing(pull.opinions, review),
            commits=listing([commit], lambda head: typed("PullRequestCommit", commit=head)),
            statusCheckRollup=checks,
            timelineItems=lambda args: timeline(pull, args),
        )

    def _comment(self, comment: Comment) -> Json:
        return typed(
            "IssueComment",
            id=comment.node_id,
            databaseId=comment.id,
            fullDatabaseId=str(comment.id),
            url=comment.url,
            body=comment.body,
            author=actor(comment.author),
            viewerDidAuthor=comment.author == self.viewer,
            createdAt=iso(comment.at),
            updatedAt=iso(comment.at),
        )
