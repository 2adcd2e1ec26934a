"""Finding connectors through the `daybook.connectors` entry points, and loading each when it is first needed."""

import pkgutil
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from importlib import import_module
from importlib.metadata import EntryPoint, distributions

from briefs.compose import sections
from briefs.connectors.base import Check, Connector, DestinationConnector, SourceConnector
from ledger.errors import Trouble
from reconciliation.destination import Destination

GROUP = "daybook.connectors"


@cache
def installed() -> dict[str, str]:
    """By kind, where each connector's class is. Ours come first, and no other package can take their names."""
    entries: list[EntryPoint] = []
    for package in distributions():
        with suppress(TypeError, ValueError):  # one package's malformed file must not hide the others' connectors
            entries += package.entry_points.select(group=GROUP)
    found: dict[str, str] = {}
    for entry in sorted(entries, key=lambda entry: not entry.value.startswith(f"{__package__}.")):
        found.setdefault(entry.name, entry.value)
    return found


class Connectors:
    """One connector per service, each imported when it is first needed. A missing or broken one raises `Trouble`."""

    def __init__(self) -> None:
        self._made: dict[str, Connector] = {}
        self._lock = threading.Lock()

    def get(self, kind: str) -> Connector:
        with self._lock:
            if kind not in self._made:
                self._made[kind] = _load(kind)
        return self._made[kind]

    def __getitem__(self, kind: str) -> SourceConnector:
        """The one that reads sources of this kind."""
        if not isinstance(connector := self.get(kind), SourceConnector):
            raise Trouble(f"the {kind} connector reads no sources", lasting=True)
        return connector

    def for_target(self, target: str) -> DestinationConnector:
        """The one that posts to this destination."""
        if not isinstance(connector := self.get(kind_of(target)), DestinationConnector):
            raise Trouble(f"the {kind_of(target)} connector is no destination", lasting=True)
        return connector

    def destination(self, target: str) -> Destination:
        return self.for_target(target).destination

    def all(self) -> dict[str, Connector]:
        """Those that can be loaded."""
        for kind in installed():
            with suppress(Trouble):
                self.get(kind)
        return {kind: self._made[kind] for kind in installed() if kind in self._made}

    def sources(self) -> dict[str, SourceConnector]:
        return {kind: one for kind, one in self.all().items() if isinstance(one, SourceConnector)}

    def checks(self, kind: str) -> list[Check]:
        try:
            connector = self.get(kind)
            with contained(kind, "failed in its checks"):
                return connector.checks()
        except Trouble as trouble:
            return [Check(f"The {kind} connector", trouble)]

    def preload(self) -> None:
        for kind, connector in self.all().items():
            with suppress(Trouble), contained(kind, "cannot be loaded"):
                for module in connector.slow_imports:
                    import_module(module)


def _load(kind: str) -> Connector:
    if kind not in installed():
        raise missing_connector(kind)
    if not re.fullmatch(r"[a-z][a-z0-9_]*", kind):
        advice = "name its entry point in lower-case letters, digits and _"
        raise Trouble(f"the {kind} connector cannot be loaded", advice, lasting=True)
    with contained(kind, "cannot be loaded"):
        connector = pkgutil.resolve_name(installed()[kind])()
        if not isinstance(connector, SourceConnector | DestinationConnector):
            advice = "its class must be a SourceConnector or a DestinationConnector"
            raise Trouble(f"the {kind} connector cannot be loaded", advice, lasting=True)
        connector.kind, connector.title = kind, connector.title or kind.capitalize()
        for setting in connector.settings:
            _ = setting.value  # a bad one is reported before any work begins
        if isinstance(connector, SourceConnector):
            sections.declare(connector.sections)
    return connector


@contextmanager
def contained(kind: str, failure: str, passing: type[Exception] = Trouble) -> Iterator[None]:
    """Turn any fault of a connector's code into a `Trouble`, so that it costs only the briefs that use it."""
    try:
        yield
    except Trouble, passing:
        raise
    except (Exception, SystemExit) as error:
        # Only messages about the code itself are shown. Any other may quote a secret.
        is_about_code = isinstance(error, ImportError | SyntaxError | AttributeError | NameError | TypeError)
        advice = f"mend or reinstall it ({type(error).__name__}{f': {error}' if is_about_code else ''})"
        raise Trouble(f"the {kind} connector {failure}", advice, lasting=True) from None


def missing_connector(kind: str) -> Trouble:
    advice = f"install its package, or take {kind} out of the brief"
    return Trouble(f"the {kind} connector is missing", advice, lasting=True)


def kind_of(target: str) -> str:
    return target.partition(":")[0]
