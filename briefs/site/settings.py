"""The job's settings, and the site's on top of them."""

from briefs.site.job_settings import *  # noqa: F403
