"""What a brief was told to do, checked. The file and the web form both come through `parse`."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from briefs.config import spelling, values
from briefs.config.tables import Invalid, Read, many, table
from briefs.connectors import Connectors, kind_of
from briefs.rules import Rules

__all__ = ["Invalid", "SourceSpec", "Spec", "parse"]

REQUIRED = ("slug", "schedule", "timezone", "destination", "sources")


@dataclass(frozen=True)
class SourceSpec:
    spelling: str
    target: str
    include: str = "attention"
    retention_days: int | None = None
    share_private: bool = False


@dataclass(frozen=True)
class Spec:
    slug: str
    title: str
    team: str
    schedule: str
    timezone: str
    destination: str
    target: str
    sources: list[SourceSpec]
    rules: dict[str, Any]  # as `Brief.rules` stores them, without those that are at their default
    repost_approvals: int = 1
    share_outside: bool = False
    paused: bool = False
    archived: bool = False


def parse(raw: dict[str, Any]) -> Spec:
    """Raises `Invalid`, with every mistake."""
    given = read_keys(raw, REQUIRED)
    rules = {key: given.pop(key) for key in _RULES if key in given}
    given["destination"], given["target"] = given["destination"]
    by_default = {"team": given["slug"], "title": given["slug"].replace("-", " ").replace("_", " ").capitalize()}
    return Spec(**(by_default | given), rules={key: value for key, value in rules.items() if _matters(key, value)})


def read_keys(raw: object, required: tuple[str, ...] = ()) -> dict[str, Any]:
    connectors = Connectors()
    readers: dict[str, Read] = {
        "slug": values.slug,
        "title": values.text,
        "team": values.slug,
        "schedule": values.cron,
        "timezone": values.timezone,
        "destination": partial(_destination, connectors),
        "sources": partial(_sources, connectors),
        "repost_approvals": values.number(0, 10),
        "share_outside": values.flag,
        "paused": values.flag,
        "archived": values.flag,
    }
    return table(raw, readers | _RULES, required)


def _matters(key: str, value: object) -> bool:
    """A default that is written out must not count as a change of rules."""
    return bool(value) and value != getattr(Rules(), key)


def _destination(connectors: Connectors, raw: object) -> tuple[str, str]:
    typed = values.text(raw)
    return typed, spelling.destination(typed, connectors)


def _sources(connectors: Connectors, raw: object) -> list[SourceSpec]:
    sources: list[SourceSpec] = many(partial(_source, connectors))(raw)
    if not sources:
        raise ValueError("expected at least one source")
    first: dict[str, SourceSpec] = {}
    if repeated := [source for source in sources if first.setdefault(source.target, source) is not source]:
        raise Invalid(("", f"{values.shown(source.spelling)} is listed twice") for source in repeated)
    return sources


def _source(connectors: Connectors, raw: object) -> SourceSpec:
    readers: dict[str, Read] = {
        "from": values.text,
        "include": values.label,
        "retention_days": values.number(1, 36_500),
        "share_private": values.flag,
    }
    options = table(raw, readers, ["from"]) if isinstance(raw, dict) else {"from": values.text(raw)}
    typed = options.pop("from")
    source = SourceSpec(typed, spelling.source(typed, connectors), **options)
    try:
        values.one_of(*connectors[kind_of(source.target)].includes)(source.include)
    except ValueError as error:
        raise Invalid([("include", f"for {typed}, {error}")]) from error
    return source


def _mute(raw: object) -> str | dict[str, str]:
    if not isinstance(raw, dict):
        return values.text(raw)
    mute: dict[str, str] = table(raw, {"words": values.text, "until": values.day}, ["words"])
    return mute if "until" in mute else mute["words"]


def _reader(raw: object) -> dict[str, Any]:
    readers: dict[str, Read] = {
        "slack": values.slack_person,
        "github": values.login,
        "github_teams": many(values.github_team),
        "away_until": values.day,
    }
    reader = {key: value for key, value in table(raw, readers).items() if value}
    if list(reader) == ["away_until"]:
        raise ValueError("expected slack or github too, to say who is away")
    return reader


def _people(raw: object) -> dict[str, str]:
    if not isinstance(raw, dict):
        raise values.expected('a table from GitHub logins to Slack ids, such as { ada = "U0456789123" }', raw)
    pairs = many(lambda pair: (values.login(pair[0]), values.slack_person(pair[1])))(list(raw.items()))
    people = dict(pairs)
    if repeated := [login for login, person in pairs if people[login] != person]:
        raise ValueError(f"{repeated[0]} is given twice")
    return people


_RULES: dict[str, Callable[[object], object]] = {
    "max_lines": values.number(1, 50),
    "when_quiet": values.one_of("say", "silent"),
    "watch": many(values.text),
    "mute": many(_mute),
    "ignore_labels": many(values.label),
    "ignore_authors": many(values.login),
    "days_off": many(values.day),
    "mention": values.flag,
    "heartbeat_url": values.web_address,
    "reader": _reader,
    "people": _people,
}
