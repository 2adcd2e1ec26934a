"""What a brief was told to do, checked. The file and the web form both come through `parse`.

A brief's keys are the fields of `Spec` and of `Rules`, so a new key is one new field. `schema` explains their types.
"""

from dataclasses import dataclass, field, fields
from typing import Annotated, Any

from pydantic import Field, PlainValidator, ValidationInfo

from briefs.config import schema, spelling, values
from briefs.config.values import Flag, Invalid, Label, Slug, Text
from briefs.connectors import Connectors, kind_of
from briefs.rules import Rules
from ledger.errors import Trouble

__all__ = ["Invalid", "SourceSpec", "Spec", "parse"]


@dataclass(frozen=True)
class SourceSpec:
    spelling: Annotated[Text, Field(alias="from")]
    target: str = field(metadata=schema.DERIVED)
    include: Label = "attention"
    retention_days: Annotated[int | None, values.number(1, 36_500)] = None
    share_private: Flag = False
    options: dict[str, Any] = field(default_factory=dict, metadata=schema.DERIVED)  # its connector's `source_options`

    @property
    def columns(self) -> dict[str, Any]:
        """As `Follow` stores it."""
        return dict(vars(self))


def _connectors(info: ValidationInfo) -> Connectors:
    assert isinstance(info.context, Connectors)
    return info.context


def _source(raw: object, info: ValidationInfo) -> SourceSpec:
    """A source's keys are those of `SourceSpec` and of its connector's `source_options`, so `from` is read first."""
    table = raw if isinstance(raw, dict) else {"from": values.text(raw)}
    named = {key: value for key, value in table.items() if schema.plain_key(key) == "from"}
    typed = schema.check(named or table, SourceSpec)["spelling"]
    target = spelling.source(typed, _connectors(info))
    connector = _connectors(info)[kind_of(target)]
    own = schema.defaults(connector.source_options)
    try:
        given = schema.check(table, SourceSpec, *filter(None, [connector.source_options]))
    except Invalid as invalid:
        known = {key for one in _connectors(info).sources().values() for key in schema.defaults(one.source_options)}
        foreign, misplaced = known - own.keys(), f"it does not apply to {typed}"
        mistakes = [(key, misplaced if key in foreign else message) for key, message in invalid.mistakes]
        raise Invalid(mistakes) from invalid
    common = {key: value for key, value in given.items() if key not in own}
    options = {key: given[key] for key, default in own.items() if given.get(key, default) != default}
    source = SourceSpec(target=target, options=options, **common)
    try:
        values.one_of(*connector.includes)(source.include)
    except ValueError as error:
        raise Invalid([("include", f"for {source.spelling}, {error}")]) from error
    return source


def _distinct(sources: list[SourceSpec]) -> tuple[SourceSpec, ...]:
    if not sources:
        raise ValueError("expected at least one source")
    first: dict[str, SourceSpec] = {}
    if repeated := [source for source in sources if first.setdefault(source.target, source) is not source]:
        raise Invalid(("", f"{values.shown(source.spelling)} is listed twice") for source in repeated)
    return tuple(sources)


def _destination(typed: str, info: ValidationInfo) -> tuple[str, str]:
    return typed, spelling.destination(typed, _connectors(info))


@dataclass(frozen=True, kw_only=True)
class Spec:
    slug: Slug
    title: Text = ""  # `parse` makes one of the slug, as it does the team
    team: Slug = ""
    schedule: Annotated[str, values.cron]
    timezone: Annotated[str, values.timezone]
    destination: Annotated[Text, _destination]
    sources: Annotated[tuple[Annotated[SourceSpec, PlainValidator(_source)], ...], _distinct]
    repost_approvals: Annotated[int, values.number(0, 10)] = 1
    share_outside: Flag = False
    paused: Flag = False
    archived: Flag = False

    target: str = field(metadata=schema.DERIVED)
    rules: dict[str, Any] = field(metadata=schema.DERIVED)  # as `Brief.rules` stores them, without defaults


def _options(given: object, info: ValidationInfo) -> dict[str, Any]:
    if not isinstance(given, dict):
        raise values.expected("a table for each connector, as in options.chat.username", given)
    checked, mistakes = {}, []
    for typed, table in values.listed(list(given.items())):
        kind = schema.plain_key(typed)
        try:
            if declared := _connectors(info).get(kind).options:
                checked[kind] = schema.check(table, declared)
            else:
                mistakes.append((kind, "that connector has no options"))
        except Trouble as trouble:
            mistakes.append((kind, str(trouble)))
        except Invalid as invalid:
            mistakes += [(f"{kind}.{key}".rstrip("."), message) for key, message in invalid.mistakes]
    if mistakes:
        raise Invalid(mistakes)
    return {kind: table for kind, table in checked.items() if table}


@dataclass(frozen=True)
class _Declared:
    """The one key of `Rules` that only the connectors can check."""

    options: Annotated[Any, _options] = None


def parse(raw: dict[str, Any]) -> Spec:
    """Raises `Invalid`, with every mistake."""
    given = schema.check(raw, Spec, Rules, _Declared, context=Connectors())
    rules = {rule.name: given.pop(rule.name) for rule in fields(Rules) if rule.name in given}
    given["destination"], given["target"] = given["destination"]
    by_default = {"team": given["slug"], "title": given["slug"].replace("-", " ").replace("_", " ").capitalize()}
    return Spec(**(by_default | given), rules={key: value for key, value in rules.items() if _matters(key, value)})


def mistakes_in_defaults(raw: dict[str, Any]) -> list[tuple[str, str]]:
    """Defaults are a brief of which no key is required."""
    try:
        parse(raw)
    except Invalid as invalid:
        return [(key, message) for key, message in invalid.mistakes if message != schema.REQUIRED or "." in key]
    return []


def _matters(key: str, value: object) -> bool:
    """A default that is written out must not count as a change of rules."""
    return value not in ("", [], {}) and value != getattr(Rules(), key)
