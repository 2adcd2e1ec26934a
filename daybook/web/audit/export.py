"""Audit events as CSV, a batch at a time, so that any number fits in memory and no read is held open."""

import csv
import io
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC

from django.db.models import QuerySet
from django.utils import timezone

from daybook.web.audit.sentences import Told, tell
from daybook.web.paging import onward
from ledger.models import Event

BATCH = 500
COLUMNS = ["id", "time (UTC)", "who", "door", "brief", "subject", "subject id", "action", "what happened", "reason"]


def as_csv(events: QuerySet[Event], by: str) -> Iterator[str]:
    yield "\ufeff" + _lines([COLUMNS])  # without the mark, Excel misreads UTF-8
    events, mark = events.prefetch_related("job"), 0
    while batch := list(onward(events, mark, descends=True, by=by)[:BATCH]):
        with timezone.override(UTC):
            lines = _lines(map(_row, tell(batch)))
        yield lines
        mark = batch[-1].pk


def _row(told: Told) -> list[str]:
    event = told.event
    at = f"{event.at.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"
    about = [event.job or "", event.subject_type, event.subject_id, told.action]
    return [_inert(str(cell)) for cell in [event.pk, at, told.who, event.door, *about, told.sentence, event.reason]]


def _inert(cell: str) -> str:
    """A spreadsheet runs a cell that begins with one of these, even after spaces or in its full-width form."""
    first = next((char for char in cell if char.isprintable() and not char.isspace()), "")
    is_formula = unicodedata.normalize("NFKC", first).startswith(("=", "+", "-", "@"))
    return f"'{cell}" if is_formula or cell.startswith(("\t", "\r", "\n")) else cell


def _lines(rows: Iterable[Sequence[str]]) -> str:
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows(rows)
    return text.getvalue()
