"""The `daybook` command."""

import os
import sys

# Commands that serve no page and need none of the site's apps.
JOB_COMMANDS = {"apply", "export", "run", "status", "review", "bookmark", "explain", "doctor", "verify"}


def main() -> None:
    light = sys.argv[1:2] and sys.argv[1] in JOB_COMMANDS
    os.environ["DJANGO_SETTINGS_MODULE"] = "briefs.site.job_settings" if light else "briefs.site.settings"
    from django.core.management import execute_from_command_line

    execute_from_command_line()
