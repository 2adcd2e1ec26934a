"""Slack, but for the one link that would lead out of the demo."""

from briefs import links
from briefs.connectors.slack.connector import Slack


class SandboxSlack(Slack):
    def address_url(self, target: str, address: str) -> str:
        return address and links.page(f"/archives/{address}")
