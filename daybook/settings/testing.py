"""For a connector's own tests (see `daybook.testing`): a throwaway home, cut off from this machine's installation."""

import atexit
import os
import shutil
import tempfile

for name in [name for name in os.environ if name.startswith(("DAYBOOK_", "EMAIL_", "DATABASE_URL"))]:
    del os.environ[name]
os.environ["DAYBOOK_HOME"] = tempfile.mkdtemp(prefix="daybook-tests-")
atexit.register(shutil.rmtree, os.environ["DAYBOOK_HOME"], ignore_errors=True)

from daybook.settings.base import *  # noqa: E402, F403
from daybook.settings.base import DATABASES  # noqa: E402

DATABASES["default"]["TEST"] = {"NAME": str(DATABASES["default"]["NAME"])}  # a file, so that threads share it
DATABASES["default"]["OPTIONS"]["init_command"] += "PRAGMA synchronous=OFF;"
