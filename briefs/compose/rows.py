"""An edition's text, in no service's markup. Each destination, the site and the terminal draw it their own way."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

RowKind = Literal["title", "warning", "heading", "line", "note", "footer"]


@dataclass(frozen=True)
class Span:
    text: str  # always plain text, whoever wrote it
    url: str = ""  # only ever one that Daybook made
    mention: str = ""  # the id of a person to ping, where the destination knows them


@dataclass(frozen=True)
class Row:
    kind: RowKind
    spans: Sequence[Span]
    entry_id: int | None = None  # for a line, the entry that earned it

    @property
    def text(self) -> str:
        return "".join(span.text for span in self.spans)


DOT = Span(" · ")


def dump(rows: Iterable[Row]) -> list[dict[str, Any]]:
    return [vars(row) | {"spans": [vars(span) for span in row.spans]} for row in rows]


def load(stored: Iterable[dict[str, Any]]) -> list[Row]:
    return [Row(row["kind"], [Span(**span) for span in row["spans"]], row["entry_id"]) for row in stored]


def joined(parts: Iterable[Sequence[Span]], separator: Span = DOT) -> list[Span]:
    """The parts that are not empty, with the separator between them."""
    return [span for part in parts if part for span in (separator, *part)][1:]


def as_text(rows: Iterable[Row]) -> str:
    """For a terminal."""
    marks = {"line": "• ", "warning": "⚠ ", "heading": "\n", "footer": "\n"}
    lines, previous = [], ""
    for row in rows:
        if (previous, row.kind) == ("line", "note"):
            lines.append("")  # or it would seem to belong to the last section
        lines.append(marks.get(row.kind, "") + row.text)
        previous = row.kind
    return "\n".join(lines)
