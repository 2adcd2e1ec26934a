"""The seam between a brief and a service. docs/extending.md says how to add one from a package of your own."""

from briefs.config.settings import Setting
from briefs.connectors.base import (
    Allowance,
    App,
    Check,
    Connector,
    DestinationConnector,
    Found,
    Located,
    SourceConnector,
)
from briefs.connectors.plugins import Connectors, installed, kind_of, missing_connector

__all__ = [
    "Allowance",
    "App",
    "Check",
    "Connector",
    "Connectors",
    "DestinationConnector",
    "Found",
    "Located",
    "Setting",
    "SourceConnector",
    "installed",
    "kind_of",
    "missing_connector",
]
