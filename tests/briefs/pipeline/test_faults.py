"""One brief's fault stops no other, and shows."""

import json

import pytest

from briefs.connectors import installed
from briefs.delivery import early_looks
from briefs.models import Brief
from briefs.pipeline import collecting, coverage, slots
from daybook.monitoring import alert_rules
from ledger.models import Run
from tests.driver import DAY, HOUR, MINUTE


@pytest.fixture
def briefs(daybook, slack, github, support):
    """`code` and `ops` share a slot, and have had one edition. `ops` has news for tomorrow."""
    github.add_repository("acme/api")
    everything = {"from": "slack:#support", "include": "all"}
    daybook.apply({"slug": "code", "sources": ["github:acme/api", everything]}, {"sources": [everything]})
    assert daybook.run() == 0
    daybook.wait(DAY)
    slack.say(support, "the news", ago=HOUR)


def errors(daybook):
    result = daybook("status", "--json")
    return result.status, {brief["slug"]: brief["schedule"]["error"] for brief in json.loads(result.output)["briefs"]}


def alerts():
    return [(one.job.slug, one.text) for one in alert_rules.current(Brief.objects.in_bulk())]


@pytest.mark.parametrize("left", ["", "uninstalled:Connector"], ids=["unlisted", "uninstalled"])
def test_missing_connector_stops_only_its_own_brief(daybook, slack, briefs, monkeypatch, client, left):
    whole = installed()["github"]
    monkeypatch.delitem(installed(), "github")
    installed().update({"github": left} if left else {})
    assert (daybook.run(), slack.times_posted("the news")) == (3, 1)
    status, by_slug = errors(daybook)
    assert (status, "github connector" in by_slug["code"], by_slug["ops"]) == (3, True, None)
    alert_rules.check_tokens(Brief.objects.in_bulk())
    assert {slug for slug, text in alerts() if "github connector" in text} == {"code"}
    assert "github connector" in daybook("doctor").output
    client.force_login(daybook.person("root", "admin").user)
    for path in ("/", "/briefs/code/"):
        assert "Failing" in client.get(path).text
    daybook.wait(8 * DAY)
    daybook.work()
    assert daybook.edition() == ("confirmed", "response")

    installed()["github"] = whole
    assert (daybook.run(), slack.times_posted("the news")) == (0, 2)


STEPS = {
    "slot": (slots, "_why_skipped", lambda brief, *rest: brief.slug),
    "run": (collecting, "gather", lambda occasion, *rest: occasion.brief.slug),
    "delivery": (early_looks, "last_sure_of_the_destination", lambda brief, slot: brief.slug),
    "gap": (coverage, "shortfall", lambda mark, *rest: mark.job.slug),
}


def plant(patch, step):
    module, name, slug_of = STEPS[step]
    sound = getattr(module, name)
    patch.setattr(module, name, lambda *args: {}["private words"] if slug_of(*args) == "code" else sound(*args))


@pytest.mark.parametrize("step", ["slot", "run", "delivery"])
def test_exception_in_one_brief_stops_no_other_and_shows_until_it_ends(daybook, slack, briefs, step):
    with pytest.MonkeyPatch.context() as patch:
        plant(patch, step)
        assert (daybook.run(), slack.times_posted("the news")) == (3, 1)
    [(slug, text)] = alerts()
    assert (slug, "KeyError" in text, "private words" in text) == ("code", True, False)
    daybook.wait(2 * MINUTE)
    daybook.work()
    assert (slack.times_posted("the news"), errors(daybook)) == (2, (0, {"code": None, "ops": None}))


def test_exception_in_one_briefs_gap_leaves_the_others_to_be_covered(daybook, support, briefs, monkeypatch):
    support.is_member = False
    daybook.run()
    support.is_member = True
    plant(monkeypatch, "gap")
    daybook.wait(MINUTE)
    daybook.work()
    assert [review.job.slug for review in daybook.reviews()] == ["code"]


def test_extra_run_in_a_vanished_time_zone_is_refused_and_leaves_nothing_behind(daybook, slack, briefs):
    Brief.objects.filter(slug="code").update(timezone="Mars/Olympus")
    assert (daybook.run("--extra", "code"), Run.objects.filter(slot=None).count()) == (1, 0)
    assert (daybook.run(), slack.times_posted("the news")) == (3, 1)
