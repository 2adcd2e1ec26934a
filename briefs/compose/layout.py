"""Which lines go into the post, which into its overflow, and which wait."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import filterfalse

from briefs.compose.rows import Row, Span, joined
from briefs.compose.sections import HEADINGS, ORDER, Section

_KEPT_FREE = 900  # for headings and the counts in the footer


@dataclass(frozen=True)
class Room:
    """How much a destination takes, in its own measure."""

    size: Callable[[Row], int]
    post: int
    overflow: int
    has_threads: bool


@dataclass(frozen=True)
class Line:
    section: str  # a `Section`, or one that a connector declares
    row: Row
    entry_ids: Sequence[int]
    is_firm: bool = False  # no model may cost it its place
    is_advised: bool = False  # a model chose, moved or worded it


@dataclass(frozen=True)
class Note:
    spans: Sequence[Span]
    entry_ids: Sequence[int] = ()
    since: datetime | None = None  # of its oldest entry; where room is short, the oldest note goes first


@dataclass(frozen=True)
class Draft:
    title: str
    warnings: Sequence[Row]
    lines: Sequence[Line]  # new before carried, then oldest first
    unlisted: int  # further lines that are owed, too many to be worth drafting
    notes: Sequence[Note]
    footer: Sequence[Sequence[Span]]
    max_lines: int
    also_open: int = 0  # matters that are open and get no line this time
    open_url: str = ""  # of the page that lists all that is open
    removed: int = 0  # lines that a model took away

    @property
    def is_quiet(self) -> bool:
        return not (self.warnings or self.lines or self.removed or any(note.entry_ids for note in self.notes))


@dataclass
class Page:
    rows: list[Row] = field(default_factory=list)
    entry_ids: list[int] = field(default_factory=list)

    def add(self, row: Row, entry_ids: Sequence[int] = ()) -> None:
        self.rows.append(row)
        self.entry_ids.extend(entry_ids)


@dataclass(frozen=True)
class Layout:
    post: Page
    overflow: Page


def lay_out(draft: Draft, room: Room) -> Layout:
    post, overflow = Page([Row("title", [Span(draft.title)])]), Page()
    free = (
        room.post - _KEPT_FREE - sum(map(room.size, [*post.rows, *draft.warnings, Row("footer", joined(draft.footer))]))
    )
    notes = [Line(Section.NOTE, Row("note", note.spans), note.entry_ids) for note in draft.notes]
    lines, by_age = _by_claim(draft.lines), _oldest_first(notes, draft.notes)

    places = max(draft.max_lines, sum(map(_is_urgent, lines)))
    if any(line.is_advised for line in lines):
        draft = replace(draft, lines=sorted(draft.lines, key=lambda line: not line.is_firm))
        lines, places = _firm_first(lines, draft.max_lines)
    first, first_notes = _fill(lines[:places], by_age, free, room)
    more, more_notes = _fill(lines[len(first) :], by_age[len(first_notes) :], room.overflow - _KEPT_FREE, room)
    elsewhere = len(more) + len(more_notes)
    waiting = len(lines) + len(notes) + draft.unlisted - len(first) - len(first_notes) - elsewhere

    _add_sections(post, list(filter(_is_urgent, first)), draft.lines)
    post.rows += draft.warnings
    _add_sections(post, list(filterfalse(_is_urgent, first)), draft.lines)
    if draft.lines or any(note.entry_ids for note in notes):
        _add_sections(post, first_notes, notes)
        also_open = [Span(f"{draft.also_open:,} more still open", draft.open_url)] if draft.also_open else []
    else:
        post.add(Row("note", _nothing_new(draft, first_notes)))
        also_open = []
    counts = [
        [Span(f"{elsewhere} more {'in the thread' if room.has_threads else 'below'}")] if elsewhere else [],
        [Span(f"{waiting:,} more in a later edition", draft.open_url)] if waiting else [],
        also_open,
    ]
    post.add(Row("footer", joined([*counts, *draft.footer])))
    _add_sections(overflow, [*more, *more_notes], [*draft.lines, *notes])
    return Layout(post, overflow)


def _is_urgent(line: Line) -> bool:
    return line.section == Section.URGENT


def _nothing_new(draft: Draft, counts: Sequence[Line]) -> list[Span]:
    """The one row of a quiet day. It is an all-clear only if nothing is open."""
    also_open = [Span(f"{draft.also_open:,} still open", draft.open_url)] if draft.also_open else []
    if also_open or draft.notes or draft.removed:
        return joined([[Span("Nothing new")], also_open, *(line.row.spans for line in counts)])
    return [Span("Nothing else to report." if draft.warnings else "Nothing needs attention.")]


def _fill(lines: Sequence[Line], notes: Sequence[Line], free: int, room: Room) -> tuple[list[Line], list[Line]]:
    """The first lines and notes that fit. A third is kept for notes, so that neither kind crowds the other out."""
    fitting = _fitting(lines, free - _size(_fitting(notes, free // 3, room), room), room)
    return fitting, _fitting(notes, free - _size(fitting, room), room)


def _size(lines: Sequence[Line], room: Room) -> int:
    return sum(room.size(line.row) for line in lines)


def _oldest_first(lines: Sequence[Line], notes: Sequence[Note]) -> list[Line]:
    """The notes' lines. One that was left out is the oldest next time, so none waits for good.

    A note with no time comes first: it owes nothing, so it would never grow older.
    """
    ranked = sorted(zip(notes, lines, strict=True), key=lambda pair: pair[0].since.timestamp() if pair[0].since else 0)
    return [line for _, line in ranked]


def _by_claim(lines: Sequence[Line]) -> list[Line]:
    """Every urgent line, each heading's first line, and then the rest in their order."""
    leaders: dict[str, Line] = {}
    for line in sorted(lines, key=lambda line: ORDER.index(line.section)):
        leaders.setdefault(HEADINGS[line.section], line)
    claims = [*leaders.values(), *(line for line in lines if line is not leaders[HEADINGS[line.section]])]
    return sorted(claims, key=lambda line: not _is_urgent(line))


def _firm_first(claims: Sequence[Line], max_lines: int) -> tuple[list[Line], int]:
    """The order of claims and the number of places, such that a model's lines push no firm one out of the post."""
    firm = _by_claim([line for line in claims if line.is_firm])
    firm = firm[: max(max_lines, sum(map(_is_urgent, firm)))]
    placed = set(map(id, firm))
    others = [line for line in claims if id(line) not in placed]
    return firm + others, max(max_lines, len(firm) + sum(map(_is_urgent, others[:max_lines])))


def _fitting(lines: Sequence[Line], free: int, room: Room) -> list[Line]:
    for count, line in enumerate(lines):
        free -= room.size(line.row)
        if free < 0:
            return list(lines[:count])
    return list(lines)


def _add_sections(page: Page, chosen: Sequence[Line], in_order: Sequence[Line]) -> None:
    heading, wanted = None, set(map(id, chosen))
    for line in sorted((line for line in in_order if id(line) in wanted), key=lambda line: ORDER.index(line.section)):
        if line.section in HEADINGS and heading != HEADINGS[line.section]:
            heading = HEADINGS[line.section]
            page.add(Row("heading", [Span(heading)]))
        page.add(line.row, line.entry_ids)
