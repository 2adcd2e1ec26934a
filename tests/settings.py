"""The site's settings, cut off from whatever installation this machine has. TEST_DATABASE_URL picks PostgreSQL."""

import atexit
import os
import shutil
import tempfile

for name in [name for name in os.environ if name.startswith(("DAYBOOK_", "SLACK_", "GITHUB_", "EMAIL_"))]:
    del os.environ[name]
os.environ["DAYBOOK_HOME"] = tempfile.mkdtemp(prefix="daybook-tests-")
os.environ["DATABASE_URL"] = os.environ.get("TEST_DATABASE_URL", "")
# So that allauth is installed. Tests that sign in put a provider on loopback in this one's place.
os.environ.update(DAYBOOK_OIDC_ISSUER="http://127.0.0.1:9", DAYBOOK_OIDC_CLIENT_ID="a", DAYBOOK_OIDC_CLIENT_SECRET="b")
atexit.register(shutil.rmtree, os.environ["DAYBOOK_HOME"], ignore_errors=True)

from daybook.settings.site import *  # noqa: E402, F403
from daybook.settings.site import DATABASES  # noqa: E402

database = DATABASES["default"]
if database["ENGINE"].endswith("sqlite3"):
    database["TEST"] = {"NAME": str(database["NAME"])}  # a file, so that threads and processes share it
    database["OPTIONS"]["init_command"] += "PRAGMA synchronous=OFF;"
else:
    database["TEST"] = {"NAME": f"daybook_test_{os.getpid()}"}

SOCIALACCOUNT_PROVIDERS = {"openid_connect": {"APPS": []}}
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
# Until a test starts a sandbox, the services are at a loopback port where nothing listens.
SLACK_API_URL = GITHUB_API_URL = "http://127.0.0.1:9/"
