"""The settings that a run needs. Commands that serve no page load only this, and start sooner for it."""

import sqlite3
from typing import Any

from daybook.settings import environment
from daybook.settings.environment import number, text, url

DAYBOOK_HOME = environment.home()
DAYBOOK_URL = environment.origin("DAYBOOK_URL")
DAYBOOK_KEEP_TEXT_DAYS = number("DAYBOOK_KEEP_TEXT_DAYS", 90)

DAYBOOK_ALERT_WEBHOOK = url("DAYBOOK_ALERT_WEBHOOK")
EMAIL_URL = environment.smtp("EMAIL_URL")
MAILERS = environment.mailers(EMAIL_URL)
DEFAULT_FROM_EMAIL = text("EMAIL_FROM", "daybook@localhost")


def _sqlite() -> dict[str, Any]:
    file = DAYBOOK_HOME / "daybook.sqlite3"
    if not file.exists():
        file.touch(mode=0o600)  # SQLite gives its journal the same mode
    # Other versions have a write-ahead log that can lose commits when several processes write.
    version = sqlite3.sqlite_version_info
    wal_is_safe = version >= (3, 51, 3) or (3, 50, 7) <= version < (3, 51) or (3, 44, 6) <= version < (3, 45)
    # A journal that persists is as safe as one that is deleted, and commits several times faster.
    pragmas = [f"journal_mode={'WAL' if wal_is_safe else 'PERSIST'}", "synchronous=FULL", "secure_delete=ON"]
    return {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": file,
        "OPTIONS": {
            "transaction_mode": "IMMEDIATE",
            "timeout": 30,
            "init_command": "".join(f"PRAGMA {pragma};" for pragma in pragmas),
        },
    }


DATABASES = {"default": environment.postgresql("DATABASE_URL") if text("DATABASE_URL") else _sqlite()}
INSTALLED_APPS = ["django.contrib.auth", "django.contrib.contenttypes", "ledger", "reconciliation", "briefs", "daybook"]
TIME_ZONE = "UTC"
USE_I18N = False

LOGGING_CONFIG = "daybook.settings.logs.configure"
LOGGING = {"level": "WARNING"}
