"""An edition as the body of a comment.

GitHub finds mentions and references in rendered text, so a backslash does not stop them. Only a code span does.
"""

import re
from collections.abc import Sequence
from itertools import groupby
from urllib.parse import quote

from briefs.compose.layout import Room
from briefs.compose.rows import Row
from briefs.delivery import keys

_KEY = re.compile(rf"<!-- daybook:({keys.PATTERN.pattern}) -->")
_BREAKS = re.compile(r"[\s\x00-\x1f\x7f-\x9f\ud800-\udfff]+")
_ACTIVE = re.compile(
    r"""[^a-z0-9,.;:?'"()+%\x80-\U0010ffff]  # ASCII that may be markup, a mention or a reference
    | (?<![0-9])[.:]\w | [.:][^\W0-9] | www  # an address or an emoji's name, but not 09:00 or 1.5
    | [0-9a-f]{7}                            # a commit
    | ^\+$ | ^[0-9]+[.)]$                    # the start of a list
    """,
    re.IGNORECASE | re.VERBOSE,
)
_FORMS = {"title": "### {}", "warning": "⚠ {}", "heading": "#### {}", "line": "- {}", "footer": "<sub>{}</sub>"}


def body(rows: Sequence[Row], folded: Sequence[Row], key: str) -> str:
    """The key comes first, where no text from a source can be."""
    parts = [f"<!-- daybook:{key} -->", _page(rows)]
    if folded:
        count = sum(row.kind == "line" for row in folded)
        parts += [f"<details><summary>{count} more</summary>", _page(folded), "</details>"]
    return "\n\n".join(parts)


def key_of(comment: str) -> str | None:
    match = _KEY.match(comment)
    return match[1] if match else None


def _page(rows: Sequence[Row]) -> str:
    runs = groupby(rows, key=lambda row: row.kind == "line")
    return "\n\n".join(("\n" if is_list else "\n\n").join(map(_row, run)) for is_list, run in runs)


def _row(row: Row) -> str:
    # Neighbours are joined first: two harmless pieces may make an address between them.
    pieces = []
    for url, spans in groupby(row.spans, key=lambda span: span.url):
        text = _inert("".join(span.text for span in spans))
        pieces.append(f"[{text}]({quote(url, safe=':/?#&=%+')})" if url else text)
    return _FORMS.get(row.kind, "{}").format("".join(pieces).strip())


def _inert(text: str) -> str:
    """The same words, with those that GitHub would act on in code spans."""
    # A code span gives no shelter from a backtick, nor from "]:", which can make its line a link's definition.
    text = _BREAKS.sub(" ", text).replace("`", "'").replace("]:", "] :").replace("<!--", "<! --")
    runs = groupby(text.split(" "), key=lambda word: bool(_ACTIVE.search(word)))
    return " ".join(f"`{' '.join(words)}`" if is_active else " ".join(words) for is_active, words in runs)


# Together within the 65,536 characters of a comment.
ROOM = Room(size=lambda row: len(_row(row)) + 2, post=24_000, overflow=40_000, has_threads=False)
