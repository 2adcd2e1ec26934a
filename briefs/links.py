"""Addresses on the site, for posts and alerts. Each is empty where the site's address is not known.

They are spelled out so that a run need not load the site's views.
"""

from django.conf import settings

from ledger.models import Job


def page(path: str) -> str:
    return settings.DAYBOOK_URL and f"{settings.DAYBOOK_URL}{path}"


def job(job: Job) -> str:
    return page(f"/{job.kind}s/{job.slug}/")


def review(review_id: int) -> str:
    return page(f"/reviews/{review_id}/")


def why_missing(slug: str) -> str:
    return page(f"/briefs/{slug}/why/")


def open_items(slug: str) -> str:
    return page(f"/briefs/{slug}/open/")
