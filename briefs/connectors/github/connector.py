"""The GitHub connector: it joins this folder's reader, rules, lines and destination."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from briefs.attention.messages import Message
from briefs.compose.layout import Note
from briefs.compose.rows import Row, Span
from briefs.connectors import Check, DestinationConnector, Found, Located, SourceConnector
from briefs.connectors.github import (
    API_URL,
    APP_ID,
    APP_INSTALLATION_ID,
    APP_PRIVATE_KEY_FILE,
    TOKEN,
    lines,
    markdown,
    queries,
    reader,
    repositories,
    rules,
    spelling,
)
from briefs.connectors.github.answers import Archived, lacks_scopes
from briefs.connectors.github.client import Client
from briefs.connectors.github.destination import IssueComments
from briefs.verdicts import Candidate, Earned, Occasion, Topic, Verdict
from ledger.errors import Trouble
from ledger.models import Bookmark, Entry, Item, Source
from ledger.windows import Window

_SCOPES_FOR_TEAMS = {"read:org", "write:org", "admin:org"}


class GitHub(SourceConnector, DestinationConnector):
    title = "GitHub"
    settings = (TOKEN, API_URL, APP_ID, APP_INSTALLATION_ID, APP_PRIVATE_KEY_FILE)
    setup = "Needed only by a brief that follows or posts to GitHub."
    slow_imports = ("briefs.connectors.github.transport",)
    includes: tuple[str, ...] = ("attention", "all")
    source_options = rules.SourceOptions
    batch_size = 10
    room = markdown.ROOM

    def __init__(self) -> None:
        self._client = Client()
        self.destination = IssueComments(self._client)

    def spell_source(self, text: str) -> str | None:
        return spelling.source(text)

    def spell_destination(self, text: str) -> str | None:
        return spelling.destination(text)

    def locate(self, link: str) -> Located | None:
        return spelling.locate(link)

    def find_sources(self, targets: Sequence[str]) -> dict[str, list[Found] | Trouble]:
        return repositories.find(self._client, targets)

    def read(self, windows: Sequence[Window], deadline: float) -> None:
        reader.PullFetcher(self._client, deadline).read(windows)

    def judge(self, candidates: Sequence[Candidate], bookmark: Bookmark, occasion: Occasion) -> list[Verdict]:
        return list(map(rules.Judging(bookmark, occasion).verdict, candidates))

    def topics(self, candidates: Sequence[Candidate], bookmark: Bookmark, occasion: Occasion) -> list[Topic]:
        """Only what would go into a post: the titles of those that earn a line, and the rule that each fits."""
        found = []
        for item, verdict in zip(candidates, self.judge(candidates, bookmark, occasion), strict=True):
            if isinstance(verdict, Earned) and not verdict.idle and item.text:
                text = f"Pull request: {item.text} ({verdict.reason})"
                said = Message(item.remote_id, verdict.since.timestamp(), item.remote_id, text)
                found.append(Topic(verdict.line, [said], [item.id], [(item, verdict)], (item, verdict)))
        return found

    def lines(self, leads: Sequence[Entry], occasion: Occasion) -> list[list[Span]]:
        return [lines.line(lead, occasion.rules) for lead in leads]

    def caption(self, item: Item, source: Source) -> tuple[str, str]:
        return lines.caption(item, source)

    def notes(self, bookmarks: Sequence[Bookmark], occasion: Occasion) -> list[Note]:
        return lines.counts(bookmarks, occasion)

    def payload(self, rows: Sequence[Row], folded: Sequence[Row], key: str, options: Any = None) -> dict[str, Any]:
        return {"body": markdown.body(rows, folded, key)}

    def address_url(self, target: str, address: str) -> str:
        owner, name, number = spelling.parts(target)
        return f"{spelling.site()}/{owner}/{name}/issues/{number}"

    def is_set_up(self) -> bool:
        return bool(TOKEN.text or APP_ID.text)

    def checks(self) -> list[Check]:
        try:
            answer = self._client.query(queries.VIEWER, {})
            login = reader.checked(answer, "viewer")["login"]
        except Trouble as trouble:
            return [Check("GitHub token", trouble)]
        # An App's tokens last an hour, and are renewed as they are needed.
        expiry = not login.endswith("[bot]") and answer.headers.get("github-authentication-token-expiration")
        expires_at = datetime.strptime(expiry.replace("UTC", "+0000"), "%Y-%m-%d %H:%M:%S %z") if expiry else None
        checks = [Check("GitHub token", detail=f"signed in as {login}", expires_at=expires_at)]
        if (scopes := answer.headers.get("x-oauth-scopes")) is not None:  # only a classic token has any
            trouble_with_scopes = lacks_scopes() if _SCOPES_FOR_TEAMS.isdisjoint(scopes.split(", ")) else None
            checks.append(Check("GitHub scopes", trouble_with_scopes, scopes))
        return checks

    def probe(self, found: Found) -> None:
        variables = {"size": 1} | reader.page_variables(0, found.remote_id, {"open": None})
        if reader.checked(self._client.query(queries.pages(1), variables), "r0")["isArchived"]:
            raise Archived
