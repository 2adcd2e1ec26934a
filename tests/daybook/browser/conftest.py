"""Real pages in the system's Chromium. Any console error, a breach of the content security policy too, fails a test."""

import os
import shutil

import pytest
from django.conf import settings
from django.test import Client
from playwright.sync_api import sync_playwright

FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture(scope="session")
def chromium_path():
    if path := shutil.which(os.environ.get("TEST_CHROMIUM") or "chromium"):
        return path
    stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
    return stop("No browser: put chromium on PATH, or name one in TEST_CHROMIUM.")


@pytest.fixture(scope="module")
def browser(chromium_path, django_db_setup):
    """Playwright keeps an event loop running in this thread, which Django takes for async code.

    Both the loop and Django's leave to ignore it end with the module, so no other test meets either.
    """
    with pytest.MonkeyPatch.context() as patch, sync_playwright() as playwright:
        patch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "true")
        yield playwright.chromium.launch(executable_path=chromium_path, args=FLAGS)


@pytest.fixture
def visit(browser, live_server, transactional_db):
    """`visit(user, "/reviews/")` gives a page in a browser of that person's own. Options are a Playwright context's."""
    contexts, errors = [], []

    def note(message):
        # A form that is refused comes back with a status that Chromium logs, and that is no fault of the page.
        is_refusal = "status of 4" in message.text and message.location["url"] in documents
        if message.type == "error" and not is_refusal:
            errors.append(f"{message.text} ({message.location['url']})")

    def open_page(user=None, path="/", **options):
        context = browser.new_context(base_url=live_server.url, **{"timezone_id": "UTC", **options})
        contexts.append(context)
        context.set_default_timeout(15_000)
        if user:
            client, name = Client(), settings.SESSION_COOKIE_NAME
            client.force_login(user, "django.contrib.auth.backends.ModelBackend")
            context.add_cookies([{"name": name, "value": client.cookies[name].value, "url": live_server.url}])
        page = context.new_page()
        page.on("request", lambda request: request.is_navigation_request() and documents.add(request.url))
        page.on("console", note)
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.goto(path)
        return page

    documents = set()
    yield open_page
    for context in contexts:
        context.close()
    assert errors == []
