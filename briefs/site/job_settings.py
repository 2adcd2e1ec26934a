"""What the job itself needs. Commands that serve no page load only this, and start sooner for it."""

import sqlite3
from pathlib import Path
from typing import Any

import environ
import platformdirs

env = environ.Env()

DAYBOOK_HOME = Path(env.str("DAYBOOK_HOME", "") or platformdirs.user_data_dir("daybook")).expanduser()
DAYBOOK_HOME.mkdir(mode=0o700, parents=True, exist_ok=True)
if (DAYBOOK_HOME / ".env").exists():
    env.read_env(DAYBOOK_HOME / ".env", encoding="utf-8-sig")


def text(name: str, default: str = "") -> str:
    return env.ENVIRON.get(name, "").strip() or default


DAYBOOK_URL = text("DAYBOOK_URL").rstrip("/")
DAYBOOK_CONNECTORS = {
    "slack": "briefs.slack.connector.Slack",
    "github": "briefs.github.connector.GitHub",
}

SLACK_BOT_TOKEN = text("SLACK_BOT_TOKEN")
SLACK_API_URL = text("SLACK_API_URL", "https://slack.com/api/")
GITHUB_TOKEN = text("GITHUB_TOKEN")
GITHUB_API_URL = text("GITHUB_API_URL", "https://api.github.com")
GITHUB_APP_ID = text("GITHUB_APP_ID")
GITHUB_APP_INSTALLATION_ID = text("GITHUB_APP_INSTALLATION_ID")
GITHUB_APP_PRIVATE_KEY_FILE = text("GITHUB_APP_PRIVATE_KEY_FILE")


def _sqlite() -> dict[str, Any]:
    # Other versions have a write-ahead log that can lose commits when several processes write.
    version = sqlite3.sqlite_version_info
    wal_is_safe = version >= (3, 51, 3) or (3, 50, 7) <= version < (3, 51) or (3, 44, 6) <= version < (3, 45)
    pragmas = [f"journal_mode={'WAL' if wal_is_safe else 'TRUNCATE'}", "synchronous=FULL", "secure_delete=ON"]
    return {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": DAYBOOK_HOME / "daybook.sqlite3",
        "OPTIONS": {
            "transaction_mode": "IMMEDIATE",
            "timeout": 30,
            "init_command": "".join(f"PRAGMA {pragma};" for pragma in [*pragmas, "cache_size=-16000"]),
        },
    }


DATABASES = {"default": env.db_url_config(text("DATABASE_URL")) if text("DATABASE_URL") else _sqlite()}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
INSTALLED_APPS = ["django.contrib.auth", "django.contrib.contenttypes", "ledger", "reconciliation", "briefs"]
TIME_ZONE = "UTC"
USE_I18N = False
