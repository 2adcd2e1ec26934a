"""One real `daybook demo`, which the tests share in this order: the last one kills it."""

import os
import re
import subprocess
import sys

import pytest
import requests

from daybook.demo import launch
from daybook.sandbox import Slack
from tests.daybook.workers import processes
from tests.daybook.workers.processes import until

pytestmark = pytest.mark.processes


class Demo(processes.Server):
    def __init__(self, folder, bystander):
        self.home, self.temporary, self.bystander = folder / "home", folder / "tmp", bystander
        self.temporary.mkdir()
        real = dict.fromkeys(["SLACK_API_URL", "GITHUB_API_URL", "DAYBOOK_ALERT_WEBHOOK", "http_proxy"], bystander.url)
        env = processes.environment(self.home, TMPDIR=str(self.temporary), DATABASE_URL="nonsense", no_proxy="", **real)
        argv = [sys.executable, "manage.py", "demo", "--bind", "127.0.0.1:0"]
        self.process = subprocess.Popen(
            argv, cwd=processes.ROOT, env=env, stdout=subprocess.PIPE, text=True, start_new_session=True
        )

    def wait_until_ready(self):
        self.url = next(line.split()[-1] for line in self.process.stdout if "http://" in line)


class Visitor(requests.Session):
    def __init__(self, demo, account=None):
        super().__init__()
        self.trust_env, self.url = False, demo.url
        self.page("/accounts/login/")
        if account:
            self.press("/demo/sign-in/", account=account)

    def page(self, path):
        return self.get(self.url + path).text

    def press(self, path, **fields):
        return self.post(self.url + path, fields | {"csrfmiddlewaretoken": self.cookies["csrftoken"]})


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    with Slack() as bystander:
        demo = Demo(tmp_path_factory.mktemp("demo"), bystander)
        try:
            demo.wait_until_ready()
            yield demo
        finally:
            demo.kill()
            demo.process.stdout.close()


def test_five_kinds_of_doubt_are_waiting(demo):
    ana = Visitor(demo, "ana")
    ids = sorted(set(re.findall(r'href="/reviews/(\d+)/', ana.page("/reviews/"))), key=int)
    pages = [ana.page(f"/reviews/{pk}/") for pk in ids]
    [effect] = [page for page in pages if "Uncertain effect" in page]
    retention, unreadable, *posts = [page for page in pages if page is not effect]
    assert "the mail server did not answer" in effect
    assert "keeps only 5 days" in retention
    assert "/invite @daybook in #deploys" in unreadable
    assert sorted('value="approve"' in post for post in posts) == [False, True]


def test_a_review_links_to_the_sandbox_where_a_messages_link_can_be_copied(demo):
    ana = Visitor(demo, "ana")
    [path] = re.findall(r'href="(/reviews/\d+/)"', ana.page("/reviews/?brief=ana"))
    review = ana.page(path)
    assert "Open Ana (DM)" in review
    destination = re.search(r'id="destination"[^>]* href="([^"]+)"', review)[1]
    assert destination.startswith(f"{demo.url}/archives/")
    assert "no read-back finds it" in ana.page(destination.removeprefix(demo.url))

    channel = re.search(r'href="([^"]+)"[^>]*>#platform-help<', ana.page("/sandbox/"))[1]
    link = re.search(r'href="([^"]+)">Link to this message', ana.page(channel))[1]
    assert "<p>#platform-help</p>" in ana.page(f"/briefs/platform/why/?link={demo.url}{link}")


def test_history_has_a_missed_slot_a_quiet_day_and_a_read_back(demo):
    ben = Visitor(demo, "ben")
    for state in ("missed", "quiet"):
        assert f"{state.title()}</span>" in ben.page(f"/editions/?state={state}")
    assert "read-back" in ben.page("/editions/?brief=platform")


def test_the_job_missed_only_the_slot_that_the_briefs_missed(demo):
    assert ">1 missed in 30 days" in Visitor(demo, "ben").page("/jobs/invoices/")


def test_signing_in_takes_a_post_with_a_token_and_a_demo_account(demo):
    visitor, address = Visitor(demo), f"{demo.url}/demo/sign-in/"
    assert visitor.get(f"{address}?account=ana").status_code == 405
    assert visitor.post(address, {"account": "ana"}).status_code == 403
    assert "not an active demo account" in visitor.press("/demo/sign-in/", account="greta").text
    assert "Sign in as Ana" in visitor.page("/sandbox/")
    assert visitor.press("/demo/sign-in/", account="ana", next="/sandbox/").url == f"{demo.url}/sandbox/"


def test_a_lost_answer_is_recovered_and_the_post_arrives_once(demo):
    ben = Visitor(demo, "ben")
    assert ben.press("/sandbox/", action="say", channel="incidents", text=" ").status_code == 400
    assert "no such switch" in ben.press("/sandbox/", action="on", switch="moon").text
    ben.press("/sandbox/", action="say", channel="incidents", text="SEV1: the <walrus> is loose")
    assert re.search(r'id="lose-answer"[^>]*"true"', ben.press("/sandbox/", action="on", switch="lose-answer").text)
    ben.press("/sandbox/", action="run", brief="platform")

    until(lambda: "walrus" in ben.page("/sandbox/"))
    newest = re.search(r'href="(/editions/\d+/)"', ben.page("/sandbox/"))[1]
    until(lambda: "Confirmed</span>" in ben.page(newest))
    assert "A read-back found it" in ben.page(newest)
    assert ben.page("/sandbox/").count("the &lt;walrus&gt; is loose") == 1
    assert re.search(r'id="lose-answer"[^>]*"false"', ben.page("/sandbox/"))


def test_the_job_crashes_after_mailing_and_does_not_mail_again(demo):
    ben = Visitor(demo, "ben")
    ben.press("/sandbox/", action="on", switch="crash-job")
    ben.press("/sandbox/", action="run_job")
    page = ben.press("/sandbox/", action="run_job").text
    assert re.findall(r"<code>invoice/(\d+)", page)[:3] == ["123", "122", "120"]
    assert re.search(r"<dt>State</dt>.*(Sending|Uncertain)<", ben.page("/jobs/invoices/?key=invoice/122"))


def test_it_touches_nothing_real_and_a_kill_leaves_nothing_behind(demo):
    assert list(demo.temporary.glob("daybook-demo-*/daybook.sqlite3"))
    os.kill(demo.process.pid, 9)
    until(lambda: not demo.family(), 10)
    assert not list(demo.temporary.glob("daybook-demo-*"))
    assert not demo.home.exists()
    assert demo.bystander.requests == []


@pytest.mark.parametrize("host", ["0.0.0.0", "[::]", "daybook.example"])
def test_it_listens_on_loopback_only(host, capsys, monkeypatch):
    monkeypatch.setattr(launch, "_isolate", lambda folder: pytest.fail("it went on to start"))
    with pytest.raises(SystemExit, match="2"):
        launch.main(["--bind", f"{host}:8000"])
    assert "needs a loopback address" in capsys.readouterr().err


def test_a_real_site_has_none_of_its_pages(client, admin_user):
    assert "Sign in as" not in client.get("/accounts/login/").text
    assert client.post("/demo/sign-in/", {"account": "ana"}).status_code == 404
    client.force_login(admin_user, "django.contrib.auth.backends.ModelBackend")
    assert client.get("/sandbox/").status_code == 404
    assert "Sandbox" not in client.get("/reviews/").text
