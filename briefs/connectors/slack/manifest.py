"""The Slack app that each team makes for itself: an app distributed by others gets one history call a minute."""

import json
from urllib.parse import quote, urlencode

SCOPES = {
    "channels:history": "read public channels",
    "channels:read": "find public channels by name",
    "chat:write": "post",
    "groups:history": "read private channels",
    "groups:read": "find private channels, and who is in them",
    "im:history": "check that a direct message arrived",
    "im:write": "start a direct message",
    "usergroups:read": "see who is in a user group, so that a mention of it reaches its members",
    "users:read": "show names",
}
MANIFEST = {
    "display_information": {"name": "Daybook", "description": "A short brief of what needs attention."},
    "features": {
        "bot_user": {"display_name": "daybook"},
        "app_home": {"home_tab_enabled": True, "messages_tab_enabled": True},
    },
    "oauth_config": {"scopes": {"bot": list(SCOPES)}},
    "settings": {
        "socket_mode_enabled": True,
        "interactivity": {"is_enabled": True},
        "event_subscriptions": {"bot_events": ["app_home_opened"]},
    },
}


def create_app_url() -> str:
    query = {"new_app": 1, "manifest_json": json.dumps(MANIFEST, separators=(",", ":"))}
    return f"https://api.slack.com/apps?{urlencode(query, quote_via=quote)}"
