"""Which lines go into the post, which into its overflow, and which wait."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from briefs.compose.rows import Row, Span, joined
from briefs.compose.sections import HEADINGS, ORDER, Section

_KEPT_FREE = 600  # for headings and the counts in the footer


@dataclass(frozen=True)
class Room:
    """How much a destination takes, in its own measure."""

    size: Callable[[Row], int]
    post: int
    overflow: int
    has_threads: bool


@dataclass(frozen=True)
class Line:
    section: Section
    row: Row
    entry_ids: Sequence[int]


@dataclass(frozen=True)
class Note:
    spans: Sequence[Span]
    entry_ids: Sequence[int] = ()


@dataclass(frozen=True)
class Draft:
    title: str
    warnings: Sequence[Row]
    lines: Sequence[Line]  # new before carried, then oldest first
    unlisted: int  # further lines that are owed, too many to be worth drafting
    notes: Sequence[Note]
    footer: Sequence[Sequence[Span]]
    max_lines: int

    @property
    def is_quiet(self) -> bool:
        return not (self.warnings or self.lines or any(note.entry_ids for note in self.notes))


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
    post, overflow = Page([Row("title", [Span(draft.title)]), *draft.warnings]), Page()
    free = room.post - _KEPT_FREE - sum(map(room.size, [*post.rows, Row("footer", joined(draft.footer))]))

    notes = [Line(Section.NOTE, Row("note", note.spans), note.entry_ids) for note in draft.notes]
    notes = _fitting(notes, free // 3, room)
    free -= sum(room.size(note.row) for note in notes)

    ranked = _by_claim(draft.lines)
    first = _fitting(ranked[: draft.max_lines], free, room)
    more = _fitting(ranked[len(first) :], room.overflow - _KEPT_FREE, room)
    waiting = len(ranked) - len(first) - len(more) + draft.unlisted

    _add_sections(post, first, draft.lines)
    if not draft.lines and not any(note.entry_ids for note in notes):
        post.add(Row("note", [Span("Nothing else to report." if draft.warnings else "Nothing needs attention.")]))
    for note in notes:
        post.add(note.row, note.entry_ids)
    counts = [
        [Span(f"{len(more)} more {'in the thread' if room.has_threads else 'below'}")] if more else [],
        [Span(f"{waiting:,} more in a later edition")] if waiting else [],
    ]
    post.add(Row("footer", joined([*counts, *draft.footer])))
    _add_sections(overflow, more, draft.lines)
    return Layout(post, overflow)


def _by_claim(lines: Sequence[Line]) -> list[Line]:
    """Each heading's first line, and then the rest in their order."""
    leaders: dict[str, Line] = {}
    for line in sorted(lines, key=lambda line: ORDER.index(line.section)):
        leaders.setdefault(HEADINGS[line.section], line)
    return [*leaders.values(), *(line for line in lines if line is not leaders[HEADINGS[line.section]])]


def _fitting(lines: Sequence[Line], free: int, room: Room) -> list[Line]:
    for count, line in enumerate(lines):
        free -= room.size(line.row)
        if free < 0:
            return list(lines[:count])
    return list(lines)


def _add_sections(page: Page, chosen: Sequence[Line], in_order: Sequence[Line]) -> None:
    heading, wanted = None, set(map(id, chosen))
    for line in sorted((line for line in in_order if id(line) in wanted), key=lambda line: ORDER.index(line.section)):
        if heading != HEADINGS[line.section]:
            heading = HEADINGS[line.section]
            page.add(Row("heading", [Span(heading)]))
        page.add(line.row, line.entry_ids)
