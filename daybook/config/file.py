"""The file: TOML, with `[defaults]` and any number of `[[brief]]` and `[[job]]`."""

import io
import json
import re
import tomllib
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

import tomli_w

from briefs.config import editing, schema, values
from briefs.config.schema import plain_key
from briefs.config.spec import Spec, mistakes_in_defaults, parse
from briefs.config.values import Invalid
from briefs.models import Brief
from daybook.config import jobs
from daybook.config.jobs import JobSpec
from ledger.errors import Refused
from ledger.models import Job

MOST_BYTES = 5_000_000
MOST_MISTAKES_SHOWN = 50
MOST_LEVELS = 16  # a brief file needs four
MOST_TABLES = 200_000

# A closing quote is optional, so that one which is missing cannot make the search start over.
_STRING_OR_COMMENT = re.compile(
    r'"""(?:[^"\\]|\\.?|"(?!""))*+"{0,5}'
    r"|'''(?:[^']|'(?!''))*+'{0,5}"
    r'|"(?:[^"\\\n]|\\.?)*+"?'
    r"|'[^'\n]*+'?"
    r"|#[^\n]*+",
    re.DOTALL,
)


def _raw_table(raw: object) -> dict[str, Any]:
    if not isinstance(raw, dict):
        raise values.expected("a table", raw)
    return raw


RawTable = Annotated[dict[str, Any], _raw_table]


@dataclass(frozen=True)
class File:
    """The file's own keys. A brief's and a job's are checked once the defaults have been added to them."""

    defaults: RawTable = field(default_factory=dict)
    brief: tuple[RawTable, ...] = ()
    job: tuple[RawTable, ...] = ()


@dataclass(frozen=True)
class Contents:
    briefs: list[Spec]
    jobs: list[JobSpec]


def load(path: Path) -> Contents:
    """Raises `Refused`, naming every mistake, unless the whole file is right."""
    try:
        return _contents(_document(_text(path)))
    except Invalid as invalid:
        lines = [f"{key}: {message}" if key else message for key, message in invalid.mistakes]
        if (more := len(lines) - MOST_MISTAKES_SHOWN) > 0:
            lines[MOST_MISTAKES_SHOWN:] = [f"and {more:,} more"]
        raise Refused("\n  ".join([f"Nothing in {path} was applied.", *lines])) from invalid


def describe(job: Job) -> dict[str, Any]:
    return editing.describe(job) if isinstance(job, Brief) else jobs.describe(job)


def describe_all() -> list[tuple[Job, dict[str, Any]]]:
    """All that a file can hold, which leaves out people's own briefs."""
    briefs = Brief.objects.filter(owner=None).select_related("team").prefetch_related("follows")
    return [(job, describe(job)) for job in [*briefs, *Job.objects.filter(kind=Job.PLAIN).select_related("team")]]


def dump(tables: Iterable[tuple[str, dict[str, Any]]]) -> str:
    """Each table is a kind and a description. tomli-w would put a short one inline, which can be done only once."""
    return "\n".join(f"[[{kind}]]\n{_keys(kind, description)}" for kind, description in tables)


def _keys(kind: str, description: dict[str, Any]) -> str:
    return tomli_w.dumps({kind: description}).removeprefix(f"[{kind}]\n")


def _text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MOST_BYTES + 1)
        if len(data) > MOST_BYTES:
            raise Invalid([("", f"It is larger than {MOST_BYTES:,} bytes.")])
        return io.TextIOWrapper(io.BytesIO(data), json.detect_encoding(data)).read()  # UTF-8 or UTF-16, any line ends
    except OSError as error:
        raise Invalid([("", f"It could not be opened: {error.strerror}.")]) from error
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise Invalid([(f"line {line}", "it is not UTF-8; save the file as UTF-8")]) from error


def _require_shallow(text: str) -> None:
    """tomllib's memory grows with the square of a key's parts, and by a kilobyte for each table."""
    bare = _STRING_OR_COMMENT.sub(lambda found: "\n" * found[0].count("\n"), text)
    if sum(map(bare.count, ".[{")) > MOST_TABLES:
        raise Invalid([("", f"It has more than {MOST_TABLES:,} tables, lists and parts of dotted keys.")])
    line, parts, depth = 1, 1, 0
    for mark in re.findall(r"[][{}.,=\n]", bare):
        line += mark == "\n"
        parts = parts + 1 if mark == "." else 1
        depth = max(0, depth + (mark in "[{") - (mark in "]}"))
        if parts > MOST_LEVELS:
            raise Invalid([(f"line {line}", f"it is nested too deeply: a key may have {MOST_LEVELS} parts at most")])
        if depth > MOST_LEVELS:
            raise Invalid([(f"line {line}", f"it is nested too deeply: at most {MOST_LEVELS} brackets may be open")])


def _document(text: str) -> dict[str, Any]:
    _require_shallow(text)
    try:
        return tomllib.loads(text)
    except ValueError as error:
        message = f"It is not valid TOML: {error}."
        if place := re.search(r"at line (\d+), column (\d+)", message):
            line, column = text.split("\n")[int(place[1]) - 1], int(place[2])
            # A curly quote or a no-break space looks right, so it is named.
            if not (character := line[column - 1 : column]).isascii():
                message += f" There is a {unicodedata.name(character, 'special character').lower()} there."
        raise Invalid([("", message)]) from error


def _contents(document: dict[str, Any]) -> Contents:
    top = schema.check(document, File)
    if not top.get("brief") and not top.get("job"):
        raise Invalid([("", "It has no brief and no job. Begin each one with a line that says [[brief]] or [[job]].")])
    defaults = top.get("defaults", {})
    in_defaults = mistakes_in_defaults(defaults)
    mistakes, inherited = [(f"[defaults], {key}", why) for key, why in in_defaults], set(in_defaults)

    def read[S](kind: str, parse: Callable[[dict[str, Any]], S], defaults: dict[str, Any]) -> Iterator[S]:
        for position, own in enumerate(top.get(kind, []), 1):
            own_keys = {plain_key(key): value for key, value in own.items()}
            try:
                yield parse({key: value for key, value in defaults.items() if plain_key(key) not in own_keys} | own)
            except Invalid as invalid:
                name = f"{kind} {values.shown(own_keys['slug']) if 'slug' in own_keys else f'number {position}'}"
                mistakes.extend((f"{name}, {key}", why) for key, why in invalid.mistakes if (key, why) not in inherited)

    for_jobs = {key: value for key, value in defaults.items() if plain_key(key) in jobs.INHERITED}
    contents = Contents(list(read("brief", parse, defaults)), list(read("job", jobs.parse, for_jobs)))
    mistakes.extend(_repeated_slugs(contents))
    if mistakes:
        raise Invalid(mistakes)
    return contents


def _repeated_slugs(contents: Contents) -> Iterator[tuple[str, str]]:
    of_briefs, of_jobs = Counter(one.slug for one in contents.briefs), Counter(one.slug for one in contents.jobs)
    for kind, slugs in (("brief", of_briefs), ("job", of_jobs)):
        for slug, count in slugs.items():
            if count > 1:
                yield f'{kind} "{slug}", slug', f"{count} {kind}s have it, and each needs its own"
    for slug in of_jobs & of_briefs:
        yield f'job "{slug}", slug', "a brief has it too, and each needs its own"
