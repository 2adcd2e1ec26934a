"""The Slack connector: it joins this folder's reader, rules, lines and destination."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any

from django.db.models import Q

from briefs.attention import cues
from briefs.compose.layout import Note
from briefs.compose.rows import Row, Span
from briefs.config.values import Flag, Text
from briefs.connectors import App, Check, DestinationConnector, Found, Located, SourceConnector
from briefs.connectors.slack import API_URL, APP_TOKEN, TOKEN, blocks, groups, lines, manifest, spelling, topics
from briefs.connectors.slack.app import NEW_APP_TOKEN, socket_url
from briefs.connectors.slack.client import ALLOWANCE, Client
from briefs.connectors.slack.destination import SlackDestination
from briefs.connectors.slack.judging import Conversations, Judging
from briefs.connectors.slack.names import Names
from briefs.connectors.slack.reader import Scan
from briefs.connectors.slack.timestamps import from_ts
from briefs.connectors.slack.workspace import Workspace
from briefs.models import Brief
from briefs.rules import HOURS, Mutes
from briefs.verdicts import Candidate, Occasion, Topic, Verdict
from ledger.errors import Trouble
from ledger.models import Bookmark, Entry, Item, Source
from ledger.windows import Window

_APP_STEPS = (
    "The link opens Slack with the app filled in. Choose your workspace, create the app and install it. "
    "Then type “/invite @daybook” in each channel that it should read or post to. "
    f"For menus on lines, approvals by direct message and the Home tab, {NEW_APP_TOKEN}."
)


@dataclass(frozen=True)
class SourceOptions:
    watch: tuple[Text, ...] = ()
    mute: Mutes = ()
    wait_hours: Annotated[int | None, HOURS] = None
    share_with_model: Flag = False


class Slack(SourceConnector, DestinationConnector):
    title = "Slack"
    settings = (TOKEN, APP_TOKEN, API_URL)
    setup = "It is the Bot User OAuth Token, under the app’s OAuth & Permissions."
    app = App("Slack app", manifest.create_app_url(), _APP_STEPS, manifest.SCOPES)
    includes = ("attention", "questions", "alerts", "watched", "all")
    source_options = SourceOptions
    batch_size = 1
    allowance = ALLOWANCE

    def __init__(self) -> None:
        self._client = Client()
        self._workspace = Workspace(self._client)
        self._names = Names(self._client)
        self._conversations = Conversations()
        self.destination = SlackDestination(self._client, self._workspace)
        self._has_menus = bool(APP_TOKEN.text)
        self.room = blocks.ROOM_WITH_MENUS if self._has_menus else blocks.ROOM

    def is_set_up(self) -> bool:
        return bool(TOKEN.text)

    def spell_source(self, text: str) -> str | None:
        return spelling.source(text)

    def spell_destination(self, text: str) -> str | None:
        return spelling.destination(text)

    def spell_person(self, text: str) -> str:
        return f"slack:{text.upper()}"

    def place(self, where: str, name: str) -> str:
        if spelling.is_person(where):
            return f"{name} (DM)" if name else "a DM"
        return f"#{name}" if name else where

    def locate(self, link: str) -> Located | None:
        if not (message := spelling.message(link)):
            return None
        return Located(Q(remote_id=message.channel), Q(remote_id=message.ts), from_ts(message.ts))

    def find_sources(self, targets: Sequence[str]) -> dict[str, list[Found] | Trouble]:
        return {target: self._find(target) for target in targets}

    def _find(self, target: str) -> list[Found] | Trouble:
        try:
            channel = self._workspace.channel(target.removeprefix("slack:"))
            return [Found(channel.id, channel.name, self._workspace.channel_url(channel.id), channel.is_private)]
        except Trouble as trouble:
            return trouble

    def read(self, windows: Sequence[Window], deadline: float) -> None:
        cues.load()
        for window in windows:
            window.found_archived(self._workspace.channel(window.source.remote_id).is_archived)
            Scan(self._client, self._workspace, self._names, window, deadline).run()

    def may_show(self, source: Source, brief: Brief) -> bool:
        place = brief.target.removeprefix("slack:")
        if spelling.is_person(place):
            return place in self._workspace.members(source.remote_id)
        return (brief.address or place) in (source.remote_id, source.name.lower())

    def judge(self, candidates: Sequence[Candidate], bookmark: Bookmark, occasion: Occasion) -> list[Verdict]:
        return list(map(Judging(candidates, bookmark, occasion, self._conversations).verdict, candidates))

    def topics(self, candidates: Sequence[Candidate], bookmark: Bookmark, occasion: Occasion) -> list[Topic]:
        return list(topics.topics(candidates, bookmark, occasion, self._conversations))

    def lines(self, leads: Sequence[Entry], occasion: Occasion) -> list[list[Span]]:
        return lines.lines(leads, self._names, occasion)

    def caption(self, item: Item, source: Source) -> tuple[str, str]:
        return lines.caption(item), lines.link(item, source)

    def notes(self, bookmarks: Sequence[Bookmark], occasion: Occasion) -> list[Note]:
        return [note for mark in bookmarks if mark.follow.include == "alerts" and (note := lines.alert_note(mark))]

    def payload(self, rows: Sequence[Row], folded: Sequence[Row], key: str, options: Any = None) -> dict[str, Any]:
        return blocks.payload(rows, key, {} if self._has_menus else None)

    def address_url(self, target: str, address: str) -> str:
        return address and f"https://slack.com/app_redirect?channel={address}"

    def checks(self) -> list[Check]:
        try:
            me = self._workspace.identity
        except Trouble as trouble:
            return [Check("Slack token", trouble)]
        lacking = ", ".join(scope for scope in manifest.SCOPES if scope not in {*me.scopes, groups.SCOPE})
        missing = self._client.refusal("missing_scope", needed=lacking) if lacking and me.scopes else None
        detail = "" if groups.SCOPE in me.scopes else groups.WITHOUT_SCOPE
        return [
            Check("Slack token", detail=f"@{self._client.bot} in {me.team}"),
            Check("Slack scopes", missing, detail if me.scopes else "not checked, since Slack did not list them"),
            _check_app_token(),
        ]

    def probe(self, found: Found) -> None:
        self._client.places[found.remote_id] = found.name
        if self._workspace.channel(found.remote_id).is_archived:
            raise self._client.refusal("is_archived", found.remote_id)
        self._client.call("conversations.history", channel=found.remote_id, limit=1)


def _check_app_token() -> Check:
    subject = "Slack app-level token"
    if not APP_TOKEN.text:
        detail = f"{APP_TOKEN.name} is not set, so posts have no menus and nothing listens"
        return Check(subject, detail=detail, is_off=True)
    try:
        socket_url()
    except Trouble as trouble:
        return Check(subject, trouble)
    return Check(subject, detail="menus and the Home tab work while `daybook serve` or `daybook worker` runs")
