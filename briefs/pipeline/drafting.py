"""Putting an edition's material into words. It may ask a service for names."""

from typing import Any

from briefs import links
from briefs.compose import ages, rows
from briefs.compose.layout import Draft, Layout, Line
from briefs.compose.rows import Row, Span, joined
from briefs.compose.text import counted, excerpt
from briefs.compose.warnings import warning_rows
from briefs.connectors import Connectors, DestinationConnector
from briefs.delivery import keys
from briefs.delivery.editions import Part
from briefs.models import Post
from briefs.pipeline.collecting import Material, Story
from briefs.verdicts import Occasion, is_firm
from ledger.models import Run


def draft(material: Material, occasion: Occasion, connectors: Connectors) -> Draft:
    words: dict[int, list[Span]] = {}
    for kind in dict.fromkeys(story.lead.bookmark.source.kind for story in material.stories):
        leads = [story.lead for story in material.stories if story.lead.bookmark.source.kind == kind]
        words.update(zip((lead.pk for lead in leads), connectors[kind].lines(leads, occasion), strict=True))
    today = occasion.now.astimezone(occasion.zone)
    warnings = warning_rows(material.uncovered, material.unconfirmed, occasion.now, occasion.zone)
    return Draft(
        title=f"{excerpt(occasion.brief.title, 100)}, {today:%A %B} {today.day}",
        warnings=[*warnings, *material.notices.rows],
        lines=[_line(story, words[story.lead.pk], occasion) for story in material.stories],
        unlisted=material.unlisted,
        notes=material.notes,
        footer=_footer(material, occasion),
        max_lines=occasion.rules.max_lines,
        also_open=material.also_open,
        open_url=links.open_items(occasion.brief.slug),
    )


def is_silent(draft: Draft, occasion: Occasion) -> bool:
    return draft.is_quiet and occasion.rules.when_quiet == "silent"


def _line(story: Story, words: list[Span], occasion: Occasion) -> Line:
    lead, remark = story.lead, ""
    if not story.is_new:
        remark = f"still waiting, {occasion.age(lead.since)}"
    elif lead.look_again:
        remark = occasion.age(lead.since)
    remarks = [[Span(text)] for text in (remark, "possibly sent before" if lead.possibly_sent else "") if text]
    row = Row("line", joined([words, *remarks]), lead.pk)
    return Line(lead.section, row, story.entry_ids, is_firm(lead.section, lead.weight))


def _footer(material: Material, occasion: Occasion) -> list[list[Span]]:
    sources = counted(material.sources, "source")
    read = f"Read {sources if material.sources_read == material.sources else f'{material.sources_read} of {sources}'}"
    if material.read_through and material.threads_through:
        through = ages.when(material.read_through, occasion.now, occasion.zone)
        threads = ages.when(material.threads_through, occasion.now, occasion.zone)
        read += f" through {through}" + f", older threads through {threads}" * (threads != through)
    why = links.why_missing(occasion.brief.slug)
    return [[Span(read)], material.notices.footer, [Span("Why is something missing?", why)] if why else []]


def parts(layout: Layout, run: Run, connector: DestinationConnector, options: Any) -> list[Part]:
    """The effects that carry this layout to its destination."""
    post, overflow, key = layout.post, layout.overflow, keys.make(run, Post.Part.POST)
    if not connector.room.has_threads:
        payload = connector.payload(post.rows, overflow.rows, key, options)
        everything = rows.dump(post.rows + overflow.rows)
        return [Part(Post.Part.POST, payload, everything, post.entry_ids + overflow.entry_ids)]
    pages = [(Post.Part.POST, post), (Post.Part.REPLY, overflow)]
    return [
        Part(
            name, connector.payload(page.rows, [], keys.make(run, name), options), rows.dump(page.rows), page.entry_ids
        )
        for name, page in pages
        if page.rows
    ]
