"""`{% load daybook %}`: times, states and posts, drawn alike on every page."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from functools import cache, lru_cache
from typing import Any

from django import template
from django.utils import timezone
from django.utils.html import format_html
from django.utils.safestring import SafeString

from briefs.audience import Clearance
from briefs.compose.rows import Row, load
from briefs.compose.text import counted
from briefs.models import Post
from daybook.reports import offline, positions
from daybook.reports.status import EVIDENCE
from reconciliation.models import shown_kind

register = template.Library()
register.filter(shown_kind)
register.filter(positions.as_text)
register.filter(positions.position_text)
register.filter("position", positions.shown)

_NEAR_DAYS = {-1: "yesterday", 0: "today", 1: "tomorrow"}
# Tone, icon and, where it is not the state's own name, the word. Any other state is drawn plain.
_STATES: dict[str, tuple[str, ...]] = {
    "confirmed": ("good", "check"),
    "covered": ("good", "check"),
    "reported": ("good", "check"),
    "succeeded": ("good", "check"),
    "on_time": ("good", "check"),
    "done": ("good", "check", "Finished"),
    "running": ("busy", "clock"),
    "failed": ("bad", "cross"),
    "abandoned": ("warn", "question", "Never ended"),
    "quiet": ("plain", "moon"),
    "skipped": ("plain", "skip"),
    "paused": ("plain", "pause"),
    "archived": ("plain", "pause"),
    "superseded": ("plain", "arrow"),
    "folded": ("plain", "arrow"),
    "new": ("plain", "clock", "Not read yet"),
    "checked": ("plain", "check", "Checked by hand"),
    "written_off": ("ended", "ban"),
    "unrecoverable": ("ended", "ban"),
    "pending": ("busy", "clock"),
    "sending": ("busy", "arrow"),
    "reading": ("busy", "clock"),
    "owed": ("busy", "clock"),
    "held": ("busy", "pause"),
    "behind": ("busy", "clock"),
    "late": ("warn", "clock"),
    "missed": ("missed", "missed"),
    "uncertain": ("warn", "question"),
    "duplicate": ("warn", "copies"),
    "failing": ("bad", "cross"),
    "overdue": ("bad", "clock"),
    "rejected": ("bad", "cross"),
    "unreadable": ("bad", "gap"),
    "lost": ("bad", "gap", "History lost"),
    "coverage_gap": ("bad", "gap"),
}


@register.filter
def when(moment: datetime | None) -> str:
    """In the viewer's zone: "today 09:00" or "Mon 7 Jun 09:00"."""
    if not moment:
        return "—"
    zone = timezone.get_current_timezone()
    local, today = moment.astimezone(zone), timezone.now().astimezone(zone).date()
    day = _NEAR_DAYS.get((local.date() - today).days)
    day = day or f"{local:%a} {local.day} {local:%b}{f' {local.year}' * (local.year != today.year)}"
    return _time(local, f"{day} {local:%H:%M}")


@register.filter
def ago(moment: datetime) -> str:
    """Such as "3 hours ago" or "in 3 hours"."""
    age = timezone.now() - moment
    words = f"{duration(age)} ago" if age >= timedelta() else f"in {duration(-age)}"
    return _time(timezone.localtime(moment), "just now" if abs(age) < timedelta(minutes=1) else words)


@register.filter
def duration(span: timedelta) -> str:
    minutes = span / timedelta(minutes=1)
    if minutes < 90:
        return counted(round(minutes), "minute") if minutes >= 1 else "under a minute"
    return counted(round(minutes / 60), "hour") if minutes < 48 * 60 else counted(round(minutes / 1440), "day")


def _time(local: datetime, words: str) -> SafeString:
    # Nothing here is anyone's text, and a page may hold hundreds.
    return SafeString(f'<time datetime="{local.isoformat()}" title="{local:%Y-%m-%d %H:%M:%S %Z}">{words}</time>')


@register.filter
def evidence(kind: str) -> str:
    return EVIDENCE.get(kind, "")


@register.simple_tag(takes_context=True)
def place(context: template.Context, target: str) -> str:
    """A destination as people know it: "#daily", "Ana (DM)" or "acme/ops#12"."""
    return offline.place(target, context["destination_names"]().get(target, ""))


@register.simple_tag
@cache
def icon(name: str) -> str:
    """One of those in parts/icons.html."""
    return format_html('<svg class="icon" aria-hidden="true"><use href="#i-{}"/></svg>', name)


@register.simple_tag
@lru_cache(256)
def badge(state: str, label: str = "") -> str:
    """A state as a colour, a shape and a word, so that none of them has to carry it alone."""
    tone, shape, *word = _STATES.get(state.removesuffix("_post").removesuffix("_effect"), ("plain", "dot"))
    label = label or (word[0] if word else state.replace("_", " ").capitalize())
    return format_html('<span class="badge {}">{}{}</span>', tone, icon(shape), label)


@register.inclusion_tag("parts/post.html")
def post(rows: Iterable[Row | dict[str, Any]], at: datetime | None = None) -> dict[str, object]:
    """Rows, stored or fresh, drawn as a chat message."""
    return {"rows": [row if isinstance(row, Row) else load([row])[0] for row in rows], "at": at}


@register.inclusion_tag("parts/post.html", takes_context=True)
def frozen(context: template.RequestContext, effect: Post) -> dict[str, object]:
    """A stored post, as much of it as the person may read."""
    return post(Clearance(context["user"], effect.edition.brief).rows_of(effect), effect.edition.created_at)
