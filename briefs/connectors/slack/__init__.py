"""Slack, as a source and as a destination."""

import logging

from briefs.config.settings import Setting, address

TOKEN = Setting("SLACK_BOT_TOKEN", secret=True, example="xoxb-…", pattern=r"\bxox[a-z]-[\w-]+")
APP_TOKEN = Setting("SLACK_APP_TOKEN", secret=True, example="xapp-…", pattern=r"\bxapp-[\w-]+")
API_URL = Setting("SLACK_API_URL", "https://slack.com/api/", read=address)

logging.getLogger("slack_sdk").setLevel(logging.CRITICAL)  # its failures are classified and recorded
