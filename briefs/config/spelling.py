"""From a source or destination as it was typed or pasted to its one canonical spelling. No network."""

from collections.abc import Callable

from briefs.config import values
from briefs.connectors import Connectors, installed, kind_of
from briefs.connectors.plugins import contained
from ledger.errors import Trouble


def source(text: str, connectors: Connectors) -> str:
    what = "a source such as slack:#support or github:acme/api, or a link to one"
    return _spell(text, lambda kind: connectors[kind].spell_source(text), what)


def destination(text: str, connectors: Connectors) -> str:
    what = "a destination such as slack:#daily, slack:U0456789123 or github:acme/ops#12, or a link to one"
    return _spell(text, lambda kind: connectors.for_target(kind).spell_destination(text), what)


def _spell(text: str, ask: Callable[[str], str | None], what: str) -> str:
    # The named service goes first, so that the others need not be imported.
    named = kind_of(text).strip().lower()
    for kind in sorted(installed(), key=lambda kind: kind != named):
        try:
            with contained(kind, "failed", passing=ValueError):
                target = ask(kind)
        except Trouble as trouble:  # a connector that is broken, or lacks this role, matters only if it was named
            if kind == named:
                raise ValueError(f"{values.shown(text)}: {trouble}") from trouble
            continue
        except ValueError as error:
            raise ValueError(f"{values.shown(text)}: {error}") from error
        if target:
            return target
    raise values.expected(what, text)
