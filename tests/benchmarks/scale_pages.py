"""Times every page over HTTP, and prints the seconds as JSON. `scale.py` runs it.

It is a process of its own, so that the sandbox's threads do not hold up its clock.
"""

# ruff: noqa: E402
import json
import sys
import time
from collections import defaultdict
from datetime import timedelta
from http.client import HTTPConnection

import django

django.setup()

from django.conf import settings
from django.contrib import admin
from django.contrib.auth.models import User
from django.test import Client
from django.urls import reverse

from briefs.models import Brief
from daybook.models import Request
from daybook.web.admin.tables import TABLES
from daybook.workers import page_tasks
from ledger import access, clock
from ledger.models import Effect, Event, Job
from reconciliation.models import Review

FRAGMENT = " (htmx)"


def answered(name, brief, user):
    """The id of slow work that the server has done."""
    asked = page_tasks.submit(name, brief, user)
    while Request.objects.filter(pk=asked, result__isnull=True, error="").exists():
        time.sleep(0.2)
    return asked


def lists(brief):
    """With filters that match much, little, nothing, and only what is old."""
    old = f"{clock.now() - timedelta(days=600):%Y-%m-%d}"
    early_run, early_event = brief.runs.order_by("pk")[100].pk, Event.objects.order_by("pk")[10_000].pk
    shared = ["", f"brief={brief}", f"until={old}", f"since={old}&until={old}", f"since={clock.now():%Y-%m-%d}"]
    queries = {
        "editions": [*shared, f"after={early_run}", "state=confirmed", "state=uncertain", "state=missed"],
        "audit": [
            *shared,
            f"after={early_event}",
            "who=*",
            f"who=*&since={old}",
            "who=admin",
            "about=Editions",
            "about=Coverage",
            "about=People+and+teams",
        ],
        "reviews": ["", "show=closed", "show=approval", f"brief={brief}", "show=closed&kind=duplicate_post"],
    }
    return [f"/{name}/?{query}".rstrip("?") for name in queries for query in queries[name]]


def pull_request_pages():
    code = Brief.objects.get(slug="code")
    source = code.bookmarks.earliest("pk").source
    link = f"{source.url}/pull/{source.items.earliest('pk').data['number']}"
    paths = ["/briefs/code/", "/briefs/code/open/", f"/briefs/code/why/?link={link}"]
    return [*paths, f"/editions/{code.editions.latest('pk').pk}/"]


def job_pages(user):
    job, home = Job.objects.get(slug="invoices"), "/jobs/invoices/"
    effect = Effect.objects.get(key="old/500000")
    paths = [home, f"{home}?key=absent", f"{home}effects/{effect.pk}/", f"/audit/?brief={job}"]
    return paths + [f"{home}bookmarks/{job.cursors.earliest('pk').pk}/"] * user.is_superuser


def site_pages(user):
    """The brief is their first, which for all but the newcomer has 50 sources."""
    brief = access.visible(Brief.objects.all(), user).earliest("pk")
    item, home = brief.bookmarks.earliest("pk").source.items.earliest("at"), f"/briefs/{brief}/"
    link = f"{item.source.url}/p{item.remote_id.replace('.', '')}"
    if user.username == "newcomer":  # what differs for them is how far a list must look for its rows
        return lists(brief)
    paths = ["/", home, f"{home}sources/", f"{home}sources/{FRAGMENT}", f"{home}preview/", f"{home}why/?link={link}"]
    paths += ["/?page=2", "/why/", "/accounts/password/", *lists(brief)]
    paths += [f"{home}open/", f"{home}snoozes/", "/accounts/", "/my-brief/", *pull_request_pages(), *job_pages(user)]
    paths += [f"/editions/{edition.pk}/" for edition in (brief.editions.earliest("pk"), brief.editions.latest("pk"))]
    reviews = Review.objects.filter(job__in=access.visible(Job.objects.all(), user))
    gaps = reviews.open().filter(kind=Review.Kind.COVERAGE_GAP)
    paths += [f"/reviews/{one.pk}/" for one in (reviews.first(), reviews.open().first(), gaps.first()) if one]
    if gaps:
        paths.append("/reviews/together/?" + "&".join(f"id={review.pk}" for review in gaps))
    if user.is_superuser:
        paths += ["/new-brief/", f"{home}edit/", f"/schedule/?schedule=30+8+*+*+1-5&timezone=UTC{FRAGMENT}", "/setup/"]
        paths.append("/own-briefs/")
        paths += [f"{home}preview/{answered('preview', brief, user)}/", f"/setup/{answered('doctor', None, user)}/"]
    return paths


def admin_pages():
    paths, slug = (
        [reverse("admin:index"), "/admin/ledger/bookmark/?q=b1", "/admin/auth/user/add/"],
        Brief.objects.earliest("pk").slug,
    )
    for model in admin.site._registry:
        home = reverse(f"admin:{model._meta.app_label}_{model._meta.model_name}_changelist")
        paths.append(home)
        if row := model.objects.order_by("pk").first():
            paths.append(f"{home}{row.pk}/change/")
        if table := TABLES.get(model):
            if table.found_by:
                paths.append(f"{home}?q={slug if table.found_by.endswith('slug') else '%23channel1'}")
            if "state" in table.filters:
                paths.append(f"{home}?state__exact={model._meta.get_field('state').choices[2][0]}")
    return [*paths, "/admin/ledger/entry/?p=20"]


def signed_in(user):
    (client := Client()).force_login(user)
    return f"sessionid={client.cookies['sessionid'].value}; zone=Europe/Berlin"


def visits():
    """Who asks, with which cookie, for what."""
    cookie = signed_in(User.objects.get_or_create(username="teamless")[0])
    found = [("nobody", "", path) for path in ("/accounts/login/", "/healthz", "/metrics")]
    found += [("teamless", cookie, path) for path in ("/audit/", "/editions/")]
    for user in User.objects.filter(username__in=["admin", "member", "newcomer"]).order_by("pk"):
        cookie = signed_in(user)
        paths = site_pages(user) + (admin_pages() if user.is_superuser else [])
        found += [(user.username, cookie, path) for path in paths]
    return found


def fetch(port, cookie, path):
    headers = {"Cookie": cookie, "Authorization": f"Bearer {settings.DAYBOOK_METRICS_TOKEN}"}
    headers |= {"HX-Request": "true"} if path.endswith(FRAGMENT) else {}
    connection, began = HTTPConnection("127.0.0.1", port, timeout=10), time.perf_counter()
    connection.request("GET", path.removesuffix(FRAGMENT), headers=headers)
    response = connection.getresponse()
    response.read()
    seconds = time.perf_counter() - began
    connection.close()
    assert response.status == 200, (path, response.status)
    return seconds


def main():
    """It makes the rounds once for each line of its input, which says how many."""
    port, planned = int(sys.argv[1]), visits()
    for line in sys.stdin:
        timings = defaultdict(list)
        for _ in range(int(line)):
            for who, cookie, path in planned:
                timings[f"{who} {path}"].append(fetch(port, cookie, path))
        print(json.dumps(timings), flush=True)


if __name__ == "__main__":
    main()
