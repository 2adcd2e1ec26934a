"""One log, on standard error, with no secret in it."""

import io
import logging
import re
import sys
from collections.abc import Mapping

from django.conf import settings

from briefs.config.settings import SECRETS, SHORTEST_SECRET

SECRET_SETTINGS = ["DAYBOOK_ALERT_WEBHOOK", "DAYBOOK_METRICS_TOKEN"]
_JOB_TOKEN = re.compile(r"daybook_token_\w+")


def redact(text: str) -> str:
    secrets = [getattr(settings, name, "") for name in SECRET_SETTINGS]
    mail_password = settings.MAILERS["default"].get("OPTIONS", {}).get("password")
    for secret in [*secrets, mail_password, settings.DATABASES["default"].get("PASSWORD")]:
        if secret and len(str(secret)) >= SHORTEST_SECRET:
            text = text.replace(str(secret), "[hidden]")
    for setting in SECRETS:
        text = setting.hide(text)
    return _JOB_TOKEN.sub("[hidden]", text)


class Redacting(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return redact(super().format(record))


def unbuffer() -> None:
    """For a process that forks. Each fork flushes standard error, and fails if a full disk has left text waiting."""
    raw = io.FileIO(sys.stderr.fileno(), "w", closefd=False)
    sys.stderr = io.TextIOWrapper(raw, sys.stderr.encoding, "backslashreplace", write_through=True)


def configure(options: Mapping[str, str]) -> None:
    """`level` is Daybook's own. Libraries only warn: below that, the services' clients log whole answers."""
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(Redacting("%(asctime)s %(levelname)s %(name)s: %(message)s", "%Y-%m-%dT%H:%M:%SZ"))
    logging.basicConfig(level=logging.WARNING, handlers=[handler])
    for package in ("briefs", "daybook"):
        logging.getLogger(package).setLevel(options["level"])
    logging.getLogger("django").setLevel(logging.ERROR)  # it warns of every 404, with a path that may be a secret
    logging.getLogger("django").handlers.clear()
    # django-q2 adds a handler of its own unless it finds one.
    queue = logging.getLogger("django-q")
    queue.handlers, queue.propagate = [handler], False
