"""The site's settings, plus the demo's pages. Only `daybook demo` loads these."""

from briefs.site import job_settings
from briefs.site.settings import *  # noqa: F403
from briefs.site.settings import DATABASES

ROOT_URLCONF = "briefs.demo.urls"
DAYBOOK_IS_DEMO = True
DAYBOOK_CONNECTORS = job_settings.DAYBOOK_CONNECTORS | {"slack": "briefs.demo.connector.SandboxSlack"}
LOGGING = {"level": "WARNING"}
# Cookies ignore ports, so under the usual name this would sign people out of a real Daybook on the same machine.
SESSION_COOKIE_NAME = "daybook_demo"
DATABASES["default"]["OPTIONS"]["init_command"] += "PRAGMA synchronous=OFF;"  # the database is thrown away
