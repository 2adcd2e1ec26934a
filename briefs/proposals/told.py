"""The lines that a brief told in the past month, and what its readers did with each."""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cached_property

from django.db.models import QuerySet

from briefs.audience import Clearance
from briefs.compose.sections import Section
from briefs.connectors.slack import markup
from briefs.models import Brief, Dismissal
from briefs.verdicts import is_firm
from ledger import clock
from ledger.models import Bookmark, Entry, Item

MONTH = timedelta(days=30)
MOST_ENTRIES = 600  # the newest, so that a brief's page stays quick


@dataclass(eq=False)
class Line:
    """One line, however many editions carried it."""

    bookmark: Bookmark
    items: dict[int, Item] = field(default_factory=dict)
    is_urgent: bool = False
    is_firm: bool = False
    kinds: set[str] = field(default_factory=set)  # of its dismissals

    @property
    def was_useful(self) -> bool:
        return Dismissal.Kind.DONE in self.kinds

    @property
    def was_put_away(self) -> bool:
        return bool(self.kinds) and not self.was_useful

    @property
    def first(self) -> Item:
        return min(self.items.values(), key=lambda item: item.at)

    @cached_property
    def texts(self) -> list[str]:
        """As a mute word is looked for in them."""
        is_slack = self.bookmark.source.kind == "slack"
        return [markup.prose(item.text) if is_slack else item.text for item in self.items.values()]

    @cached_property
    def lowered(self) -> str:
        return self.texts[0].lower().replace("’", "'")


def dismissals(brief: Brief) -> QuerySet[Dismissal]:
    return Dismissal.objects.filter(brief=brief, at__gte=clock.now() - MONTH, undone_at=None)


def lines(clearance: Clearance) -> tuple[list[Line], datetime | None]:
    """Those that this person may read, newest first. With them comes their start, if they stop short of a month."""
    brief, since = clearance.brief, None
    marks = brief.bookmarks.followed().select_related("source", "follow").in_bulk()
    posts = brief.posts.filter(edition__brief=brief, edition__created_at__gte=clock.now() - MONTH)
    told = Entry.objects.filter(effect__in=posts.values("pk"), state__in=[Entry.State.REPORTED, Entry.State.HELD])
    newest = told.exclude(section=Section.NOTE).order_by("-effect")
    rows = list(newest.values_list("bookmark", "topic", "item", "section", "weight", "effect")[:MOST_ENTRIES])
    if len(rows) == MOST_ENTRIES:
        since = posts.values_list("edition__created_at", flat=True).get(pk=rows[-1][-1])
    items = Item.objects.only("source", "remote_id", "thread", "at", "text", "data", "change", "is_erased")
    loaded, kinds = items.in_bulk({row[2] for row in rows}), defaultdict(set)
    for item_id, kind in dismissals(brief).values_list("item", "kind"):
        kinds[item_id].add(kind)
    found: dict[tuple[int, str], Line] = {}
    for bookmark_id, topic, item_id, section, weight, _ in rows:
        item = loaded[item_id]
        if bookmark_id in marks and item.text and clearance.may_read(item):
            line = found.setdefault((bookmark_id, topic), Line(marks[bookmark_id]))
            line.items[item_id] = item
            line.is_urgent |= section == Section.URGENT
            line.is_firm |= is_firm(section, weight)
            line.kinds |= kinds[item_id]
    return list(found.values()), since
