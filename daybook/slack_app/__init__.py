"""The door in Slack: menus on lines, approvals by direct message, and the Home tab."""

from briefs.connectors.slack import APP_TOKEN
from daybook.workers.listeners import Listener

LISTENER = Listener("Slack", lambda: bool(APP_TOKEN.text), "daybook.slack_app.listener:run")
