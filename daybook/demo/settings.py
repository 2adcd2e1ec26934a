"""The site's settings, plus the demo's pages. Only `daybook demo` loads these."""

from daybook.settings.site import *  # noqa: F403
from daybook.settings.site import DATABASES

ROOT_URLCONF = "daybook.demo.urls"
DAYBOOK_IS_DEMO = True
LOGGING = {"level": "WARNING"}
# Cookies ignore ports, so under the usual name this would sign people out of a real Daybook on the same machine.
SESSION_COOKIE_NAME = "daybook_demo"
DATABASES["default"]["OPTIONS"]["init_command"] += "PRAGMA synchronous=OFF;"  # the database is thrown away
