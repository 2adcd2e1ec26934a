from datetime import timedelta

from hypothesis import given
from hypothesis import strategies as st

from briefs.compose.layout import Draft, Line, Note, Room, lay_out
from briefs.compose.rows import Row, Span, as_text
from briefs.compose.sections import HEADINGS, Section
from tests.driver import MONDAY

ROOM = Room(lambda row: len(row.text), post=3000, overflow=3000, has_threads=True)


def laid_out(lines, max_lines, warnings=()):
    lines = [Line(section, Row("line", [Span(text)]), [n]) for n, (section, text) in enumerate(lines)]
    return lay_out(Draft("Title", warnings, lines, 0, [], [], max_lines), ROOM)


def texts(page):
    return [row.text for row in page.rows]


def test_each_section_gets_a_line_before_any_gets_two():
    layout = laid_out([(Section.STUCK, "s1"), (Section.STUCK, "s2"), (Section.STUCK, "s3"), (Section.FLAGGED, "f1")], 3)
    assert texts(layout.post) == ["Title", "Flagged", "f1", "Stuck", "s1", "s2", "1 more in the thread"]
    assert texts(layout.overflow) == ["Stuck", "s3"]


def test_broken_pull_requests_come_first_under_their_heading():
    layout = laid_out([(Section.YOURS, "ready"), (Section.BROKEN, "failing")], 1)
    assert texts(layout.post)[1:3] == ["Your pull requests", "failing"]


def test_warnings_come_first_and_outside_the_cap():
    layout = laid_out([(Section.FLAGGED, "f1")], 1, [Row("warning", [Span("w1")]), Row("warning", [Span("w2")])])
    assert texts(layout.post)[:5] == ["Title", "w1", "w2", "Flagged", "f1"]


def test_urgent_lines_head_the_post_whatever_the_cap():
    lines = [(Section.FLAGGED, "f1"), (Section.URGENT, "u1"), (Section.URGENT, "u2")]
    layout = laid_out(lines, 1, [Row("warning", [Span("w1")])])
    assert texts(layout.post) == ["Title", "Urgent", "u1", "u2", "w1", "1 more in the thread"]


def test_terminal_sets_notes_apart_from_the_last_section():
    rows = [Row(kind, [Span(kind)]) for kind in ("heading", "line", "note", "note")]
    assert as_text(rows) == "\nheading\n• line\n\nnote\nnote"


@given(st.lists(st.tuples(st.sampled_from(list(HEADINGS)), st.integers(1, 400)), max_size=60), st.integers(1, 50))
def test_every_line_is_placed_once_or_counted(lines, max_lines):
    layout = laid_out([(section, "x" * size) for section, size in lines], max_lines)
    placed = layout.post.entry_ids + layout.overflow.entry_ids
    assert len(set(placed)) == len(placed)
    assert len(layout.post.entry_ids) <= max(max_lines, sum(section is Section.URGENT for section, _ in lines))
    assert max(sum(map(ROOM.size, page.rows)) for page in (layout.post, layout.overflow)) <= 3000
    if waiting := len(lines) - len(placed):
        assert f"{waiting} more in a later edition" in layout.post.rows[-1].text


@given(st.lists(st.integers(1, 700), min_size=1, max_size=40), st.integers(0, 30))
def test_every_note_is_placed_once_or_counted_and_the_oldest_is_always_placed(sizes, line_count):
    lines = [Line(Section.FLAGGED, Row("line", [Span("x" * 300)]), [-n - 1]) for n in range(line_count)]
    notes = [Note([Span("x" * size)], [n], MONDAY - timedelta(hours=n)) for n, size in enumerate(sizes)]
    layout = lay_out(Draft("Title", [], lines, 0, notes, [], 8), ROOM)
    placed = layout.post.entry_ids + layout.overflow.entry_ids
    assert len(set(placed)) == len(placed)
    assert len(sizes) - 1 in layout.post.entry_ids
    assert not lines or -1 in layout.post.entry_ids
    assert max(sum(map(ROOM.size, page.rows)) for page in (layout.post, layout.overflow)) <= 3000
    if waiting := len(lines) + len(notes) - len(placed):
        assert f"{waiting} more in a later edition" in layout.post.rows[-1].text
