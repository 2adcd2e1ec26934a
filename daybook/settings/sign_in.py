"""The OpenID Connect providers that the environment configures, as django-allauth takes them."""

import re
from typing import Any
from urllib.parse import urlsplit

from briefs.config.settings import Setting
from daybook.settings.environment import BadSetting, text, url

# Declared so that the log hides them.
CLIENT_SECRETS = [Setting(f"{prefix}_CLIENT_SECRET", secret=True) for prefix in ("SLACK", "DAYBOOK_OIDC")]
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


def providers() -> list[dict[str, Any]]:
    found = []
    if _all_or_none("SLACK_CLIENT_ID", "SLACK_CLIENT_SECRET"):
        if not text("SLACK_BOT_TOKEN"):
            raise BadSetting("SLACK_CLIENT_ID needs SLACK_BOT_TOKEN, with which Daybook asks who is a full member.")
        found.append(_provider("slack", "Slack", "SLACK", _issuer("SLACK_OIDC_ISSUER", "https://slack.com")))
    if _all_or_none("DAYBOOK_OIDC_ISSUER", "DAYBOOK_OIDC_CLIENT_ID", "DAYBOOK_OIDC_CLIENT_SECRET"):
        name, issuer = text("DAYBOOK_OIDC_NAME", "single sign-on"), _issuer("DAYBOOK_OIDC_ISSUER")
        found.append(_provider("sso", name, "DAYBOOK_OIDC", issuer, oauth_pkce_enabled=True))
    return found


def domains(name: str) -> list[str]:
    found = [one.removeprefix("@") for one in text(name).lower().replace(",", " ").split()]
    if not all(re.fullmatch(r"[a-z0-9-]+(\.[a-z0-9-]+)+", one) for one in found):
        raise BadSetting(f"{name} must list whole domains, such as example.com, with commas between them.")
    return found


def _all_or_none(*names: str) -> bool:
    given, missing = [name for name in names if text(name)], [name for name in names if not text(name)]
    if given and missing:
        raise BadSetting(f"{given[0]} needs {' and '.join(missing)} too.")
    return bool(given)


def _issuer(name: str, default: str = "") -> str:
    """Only TLS shows that an ID token comes from the provider."""
    parts = urlsplit(address := url(name, default))
    if parts.scheme != "https" and parts.hostname not in _LOOPBACK:
        raise BadSetting(f"{name} must be an address that starts with https://.")
    return address.rstrip("/")


def _provider(provider_id: str, name: str, prefix: str, issuer: str, **options: bool) -> dict[str, Any]:
    return {
        "provider_id": provider_id,
        "name": name,
        "client_id": text(f"{prefix}_CLIENT_ID"),
        "secret": text(f"{prefix}_CLIENT_SECRET"),
        "settings": {"server_url": issuer, **options},
    }
