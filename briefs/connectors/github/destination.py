"""Comments on an issue. An address is the repository's node id and the issue's number, so it outlives a rename."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import count
from typing import Any

from briefs.connectors.github import markdown, queries, repositories, spelling
from briefs.connectors.github.answers import InDoubt, Json, Missing, not_understood, trouble_of
from briefs.connectors.github.client import Client
from ledger.errors import Trouble
from reconciliation.destination import Destination, FoundCopy, NotApplied, Outcome, Sent, Unknown

_COMMENT_LINK = re.compile(r"/(?:issues|pull)/(\d+)/?(?:\?[^#]*)?#issuecomment-([0-9]{1,20})$", re.IGNORECASE)


@dataclass(frozen=True)
class Issue:
    repository: str  # the REST path, by its present name
    number: str
    is_private: bool
    viewer: str  # our own login, which for an App ends in "[bot]"

    @property
    def comments(self) -> str:
        return f"{self.repository}/issues/{self.number}/comments"

    def comment(self, remote_id: str) -> str:
        return f"{self.repository}/issues/comments/{remote_id}"

    def found_copy(self, comment: Json) -> FoundCopy | None:
        key, author = markdown.key_of(comment.get("body") or ""), (comment.get("user") or {}).get("login", "")
        if not key or author.lower() != self.viewer.lower():
            return None
        return FoundCopy(key, str(comment["id"]), comment["html_url"], datetime.fromisoformat(comment["created_at"]))


class IssueComments(Destination):
    can_look = True

    def __init__(self, client: Client) -> None:
        self._client = client
        self._issues: dict[str, Issue] = {}

    def resolve(self, target: str, address: str, share_outside: bool) -> str:
        if not address:
            found = repositories.named(self._client, [target])[target]
            if isinstance(found, Trouble):
                raise found
            address = f"{found[0].remote_id}#{spelling.parts(target)[2]}"
        if not self._look_up(address).is_private and not share_outside:
            advice = "choose an issue in a private repository, or set share_outside = true"
            raise Trouble("the repository is public, so outsiders could read the brief", advice, lasting=True)
        return address

    def find(self, address: str, thread: str, since: datetime) -> list[FoundCopy]:
        issue, comments = self._issue(address), []
        query = {"since": f"{since.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}", "per_page": 100}
        for page in count(1):
            answer = self._client.get(issue.comments, query | {"page": page})
            if not isinstance(answer.body, list):
                raise not_understood()
            comments += answer.body
            if 'rel="next"' not in answer.headers.get("link", ""):
                break
        return list(dict.fromkeys(filter(None, map(issue.found_copy, comments))))

    def find_linked(self, address: str, thread: str, link: str) -> FoundCopy | None:
        if not (wanted := _COMMENT_LINK.search(link.strip())):
            return None
        issue = self._issue(address)
        try:
            copy = issue.found_copy(self._client.get(issue.comment(wanted[2])).body)
        except Missing:
            return None
        actual = copy and _COMMENT_LINK.search(copy.link)
        return copy if actual and actual[1] == issue.number else None

    def send(self, address: str, thread: str, payload: dict[str, Any]) -> Outcome:
        try:
            issue = self._issue(address)  # known from `resolve`, which comes before every send
        except Trouble as trouble:
            return NotApplied(trouble)
        try:
            comment = self._client.write("POST", issue.comments, payload).body
        except InDoubt as doubt:
            return Unknown(doubt.cause)
        except Trouble as trouble:
            return NotApplied(trouble)
        if not isinstance(comment, dict) or not comment.get("id"):
            return Unknown(not_understood().cause)
        return Sent(str(comment["id"]), comment.get("html_url", ""))

    def delete(self, address: str, remote_id: str) -> None:
        issue = self._look_up(address)  # afresh, or lost access would pass for a deleted comment
        with suppress(Missing):
            self._client.write("DELETE", issue.comment(remote_id))

    def _issue(self, address: str) -> Issue:
        return self._issues.get(address) or self._look_up(address)

    def _look_up(self, address: str) -> Issue:
        repository_id, _, number = address.rpartition("#")
        answer = self._client.query(queries.ISSUE, {"id": repository_id, "number": int(number)})
        if answer.errors:
            raise trouble_of(answer.errors)
        if not (repository := answer.data["node"]) or not repository["issueOrPullRequest"]:
            raise Missing
        path, viewer = f"/repos/{repository['nameWithOwner']}", answer.data["viewer"]["login"]
        issue = self._issues[address] = Issue(path, number, repository["isPrivate"], viewer)
        return issue
