import html

import pytest
from hypothesis import given
from hypothesis import strategies as st

from briefs.config import editing, spec
from briefs.models import Brief
from daybook.web.briefs import boxes
from daybook.web.briefs.form import SECTIONS, BriefForm
from ledger.models import Event

NEW, EDIT = "/new-brief/", "/briefs/ops/edit/"
LEAST = {
    "slug": "ops",
    "schedule": "0 9 * * *",
    "timezone": "UTC",
    "sources": "slack:#a",
    "destination": "slack:#daily",
}
EVERY_KEY = {
    "slug": "ops",
    "title": 'Ops & "friends"',
    "team": "platform",
    "schedule": "32 7 * * 1-5",
    "timezone": "America/New_York",
    "destination": "github:acme/ops#12",
    "sources": [
        "slack:#support",
        {"from": "slack:#help", "watch": ["a, b"], "mute": [{"words": "c", "until": "2027-02-01"}], "wait_hours": 0},
        {"from": "slack:C0123456789", "include": "all", "retention_days": 90, "share_private": True},
        "https://github.com/acme/api?tab=readme",
    ],
    "repost_approvals": 0,
    "share_outside": True,
    "paused": True,
    "archived": True,
    "max_lines": 12,
    "when_quiet": "silent",
    "urgent": ["code red"],
    "wait_hours": 0,
    "guidance": 'Only what blocks a customer, and "refunds".',
    "watch": ["incident", "down, again", 'the "big" one'],
    "mute": ["standup", {"words": "migration", "until": "2027-02-01"}, {"words": "closed until 2027-03-01"}],
    "ignore_labels": ["wip", "do not merge"],
    "ignore_authors": ["dependabot[bot]"],
    "days_off": ["2027-01-18", "2027-12-24"],
    "mention": True,
    "heartbeat_url": "https://monitor.example/ping?id=1",
    "reader": {"slack": "U0456789123", "github": "ada", "github_teams": ["acme/web"], "away_until": "2027-07-01"},
    "people": {"ada": "U0456789123", "ben": "U0987654321"},
}


@pytest.fixture
def root(daybook, client):
    client.force_login(daybook.person("root", "admin").user)
    return client


def as_opened(client):
    """What a browser would send back of the edit form."""
    fields = client.get(EDIT).context["form"]
    return {field.name: field.value() for field in fields if field.value() not in (None, False) or field.value() == 0}


def described():
    return editing.describe(Brief.objects.get())


def test_the_form_has_every_key_of_the_file_and_draws_each():
    with pytest.raises(spec.Invalid) as unknown:
        spec.parse({"?": 1})
    keys = unknown.value.mistakes[0][1].partition("the keys are ")[2].rstrip(")").split(", ")
    assert set(keys) == {*EVERY_KEY, "options"}  # those need a plug-in: see test_plugins.py
    assert set(" ".join(SECTIONS.values()).split()) == set(BriefForm.base_fields) - {"seen"}


def test_editing_one_key_loses_no_other(daybook, root):
    daybook.apply(EVERY_KEY)
    assert root.post(EDIT, as_opened(root) | {"max_lines": "9"}).url == "/briefs/ops/"
    assert described() == EVERY_KEY | {"max_lines": 9}
    assert Event.objects.get(action="edited").detail == {"changed": ["max_lines"]}


phrases = st.text('ab ,"=2-', min_size=1, max_size=8).map(lambda text: " ".join(text.split())).filter(bool)


@given(st.lists(phrases | phrases.map("{} until 2027-01-01".format) | phrases.map("{} until forever".format)))
def test_any_words_come_back_from_their_box(words):
    assert boxes.read_list(boxes.show_list(words)) == words
    assert boxes.read_mutes(boxes.show_mutes(words)) == [{"words": one} for one in words]


def test_lists_may_be_typed_as_people_type_them(root):
    typed = {
        "sources": " slack:#a, slack:#c\r\n\r\nslack:#d  Include = all, share_private\r\n",
        "watch": "incident,rollback\r\nsev 1,",
        "mute": "migration until=2027-02-01",
        "people": '@Ada: U0456789123\r\nben = "U0987654321"',
    }
    root.post(NEW, LEAST | typed)
    assert {key: described()[key] for key in typed} == {
        "sources": ["slack:#a", "slack:#c", {"from": "slack:#d", "include": "all", "share_private": True}],
        "watch": ["incident", "rollback", "sev 1"],
        "mute": [{"words": "migration", "until": "2027-02-01"}],
        "people": {"ada": "U0456789123", "ben": "U0987654321"},
    }


def test_every_mistake_is_named_at_its_field_and_what_was_typed_is_kept(root):
    mistakes = {
        "slug": ("", "required"),
        "title": ("a\x00b", "Null"),
        "schedule": ("every day", "five cron fields"),
        "timezone": ("Berlin", "did you mean Europe/Berlin"),
        "sources": ("slack:#a inclde=all", "did you mean include"),
        "watch": ('"open', "double quotes"),
        "mute": ("x until 1/2/27", "a date such as"),
        "max_lines": ("0", "from 1 to 50"),
        "reader_github": ("a b", "GitHub login"),
        "people": ("ada", "a Slack id"),
    }
    answer = root.post(NEW, LEAST | {name: typed for name, (typed, _) in mistakes.items()})
    errors = answer.context["form"].errors
    assert set(errors) == set(mistakes)
    for name, (typed, cause) in mistakes.items():
        assert cause in errors[name][0]
        assert typed in html.unescape(answer.text)
    assert not Brief.objects.exists()


def test_a_new_brief_never_overwrites_one_with_its_slug(root):
    assert root.post(NEW, LEAST).url == root.post(NEW, LEAST).url == "/briefs/ops/"
    assert "already a brief called ops" in root.post(NEW, LEAST | {"slug": "OPS", "title": "Other"}).text
    assert described()["title"] == "Ops"


def test_a_brief_may_be_called_new(root):
    assert root.post(NEW, LEAST | {"slug": "new"}, follow=True).context["brief"].slug == "new"


def test_a_stale_form_is_refused_and_names_what_changed(daybook, root):
    daybook.apply(sources=["slack:#a"])
    mine = as_opened(root) | {"title": "Mine"}
    daybook.apply(sources=["slack:#a"], watch=["theirs"])
    answer = root.post(EDIT, mine)
    assert "while you were editing (Watch for)" in answer.text
    assert 'value="Mine"' in answer.text
    assert (described()["title"], described()["watch"]) == ("Ops", ["theirs"])
    root.post(EDIT, answer.context["form"].data)
    assert (described()["title"], described()["watch"]) == ("Mine", ["theirs"])


def test_saving_a_stale_form_again_replaces_only_what_both_changed(daybook, root):
    daybook.apply(sources=[{"from": "slack:#a", "share_private": True}, "slack:#b"], share_outside=True)
    mine = as_opened(root) | {"title": "Mine"}
    daybook.apply(sources=["slack:#a", "slack:#b"], title="Theirs", paused=True, max_lines=3)
    theirs, answer = described(), root.post(EDIT, mine)
    assert "You both changed Title:" in answer.text
    root.post(EDIT, answer.context["form"].data)
    assert described() == theirs | {"title": "Mine"}


def test_saving_twice_is_one_edit_and_the_slug_stays(daybook, root):
    daybook.apply(sources=["slack:#a"])
    mine = as_opened(root) | {"title": "Mine", "slug": "other"}
    assert root.post(EDIT, mine).url == root.post(EDIT, mine).url == "/briefs/ops/"
    assert Event.objects.filter(action="edited").count() == 1


def test_the_schedule_is_put_in_words_with_its_next_slots(root):
    words = root.get("/schedule/", {"schedule": "30 8 * * 1-5", "timezone": "america/new york"}).text
    assert "At 08:30 on Monday through Friday, America/New York time." in words
    assert "Mon 7 Jun, 08:30 · Tue 8 Jun, 08:30" in words
    assert "five cron fields" in root.get("/schedule/", {"schedule": "30 8", "timezone": "UTC"}).text


def test_sources_lists_of_words_survive_the_box():
    source = {"from": "slack:#help", "watch": ['say "hi", ok', "größe"], "mute": ["a] b=c"], "wait_hours": "1"}
    assert boxes.read_sources(boxes.show_sources([source])) == [source]
