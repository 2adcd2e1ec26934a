from contextlib import suppress
from datetime import date, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from briefs.config.spec import Invalid, parse
from briefs.rules import Mute, Reader, Rules

pytestmark = pytest.mark.django_db

USUAL = {
    "slug": "ops",
    "schedule": "0 9 * * *",
    "timezone": "America/New_York",
    "destination": "slack:#daily",
    "sources": ["slack:#support"],
}
EVERYTHING = USUAL | {
    "title": "Größe & more",
    "team": "platform",
    "sources": [
        "github:Acme/*",
        {"from": "slack:C0123456789", "include": "all", "retention_days": 90, "share_private": True},
    ],
    "max_lines": 12,
    "when_quiet": "silent",
    "repost_approvals": 0,
    "watch": ["SEV1", 'say "hi"'],
    "mute": ["Standup", {"words": "migration", "until": date(2027, 2, 1)}],
    "ignore_labels": ["WIP"],
    "ignore_authors": ["Dependabot[bot]"],
    "days_off": [date(2027, 1, 18)],
    "share_outside": True,
    "paused": True,
    "archived": True,
    "mention": True,
    "people": {"Ada": "U0456789123"},
    "heartbeat_url": "https://monitor.example/ping/AbC",
    "reader": {"slack": "U0456789123", "github": "Ada", "github_teams": ["Acme/Ops"], "away_until": date(2027, 7, 1)},
}


def mistakes(raw):
    with pytest.raises(Invalid) as caught:
        parse(raw)
    return dict(caught.value.mistakes)


def test_every_rule_loads_with_logins_in_lower_case_and_words_as_typed():
    assert Rules.load(parse(EVERYTHING).rules) == Rules(
        max_lines=12,
        when_quiet="silent",
        watch=("SEV1", 'say "hi"'),
        mute=(Mute("Standup"), Mute("migration", date(2027, 2, 1))),
        ignore_labels=("wip",),
        ignore_authors=("dependabot[bot]",),
        days_off=(date(2027, 1, 18),),
        reader=Reader("U0456789123", "ada", ("acme/ops",), date(2027, 7, 1)),
        mention=True,
        people={"ada": "U0456789123"},
        heartbeat_url="https://monitor.example/ping/AbC",
    )


def test_defaults_that_are_written_out_change_nothing():
    written = {"max_lines": 8, "when_quiet": "say", "watch": [], "mention": False, "team": "ops", "title": "Ops"}
    assert parse(USUAL | written) == parse(USUAL)


@pytest.mark.parametrize(
    ("typed", "clean"),
    [
        ({"slug": " OPS "}, {}),
        ({"timezone": "america/new york"}, {}),
        ({"schedule": " 0  9\t* * *"}, {}),
        ({"sources": "slack:#support"}, {}),
        ({"sources": [{"From": "slack:#support", "Include": "ATTENTION"}]}, {}),
        ({"Max-Lines": "12"}, {"max_lines": 12}),
        ({"when_quiet": "Silent"}, {"when_quiet": "silent"}),
        ({"paused": "True"}, {"paused": True}),
        ({"watch": "incident"}, {"watch": ["incident"]}),
        ({"mute": "checkout until 2027-02-01"}, {"mute": [{"words": "checkout", "until": date(2027, 2, 1)}]}),
        ({"mute": "checkout (till Feb 1st, 2027)"}, {"mute": [{"words": "checkout", "until": date(2027, 2, 1)}]}),
        ({"mute": "closed until May until forever"}, {"mute": [{"words": "closed until May"}]}),
        ({"mute": "wait until ready"}, {"mute": [{"words": "wait until ready"}]}),
        ({"days_off": "2027-01-18"}, {"days_off": [date(2027, 1, 18)]}),
        ({"ignore_authors": ["@Ada", "https://github.com/ben/"]}, {"ignore_authors": ["ada", "ben"]}),
        ({"reader": {"slack": "https://acme.slack.com/team/u0456789123"}}, {"reader": {"slack": "U0456789123"}}),
        (
            {"reader": {"github_teams": "https://github.com/orgs/Acme/teams/ops"}},
            {"reader": {"github_teams": ["acme/ops"]}},
        ),
    ],
)
def test_values_as_people_type_them_mean_the_same(typed, clean):
    assert parse(USUAL | typed) == parse(USUAL | clean)


def test_pasted_links_keep_their_spelling_and_get_a_canonical_target():
    links = ["https://acme.slack.com/archives/C0123456789", "https://github.com/Acme/API"]
    spec = parse(USUAL | {"sources": links, "destination": "https://github.com/acme/ops/issues/12"})
    assert [source.spelling for source in spec.sources] == links
    assert [source.target for source in spec.sources] == ["slack:C0123456789", "github:acme/api"]
    assert spec.target == "github:acme/ops#12"


@pytest.mark.parametrize(
    ("wrong", "key", "words"),
    [
        ({"max_line": 3}, "max_line", "did you mean max_lines?"),
        ({"SLUG": "other"}, "slug", "given twice"),
        ({"slug": "a/b"}, "slug", "letters"),
        ({"max_lines": 51}, "max_lines", "from 1 to 50"),
        ({"max_lines": True}, "max_lines", "not true"),
        ({"schedule": "every day"}, "schedule", "five cron fields"),
        ({"schedule": "0 0 9 * * *"}, "schedule", "five cron fields"),
        ({"schedule": "0 25 * * *"}, "schedule", "bad hour"),
        ({"schedule": "0 9 30 2 *"}, "schedule", "bad day"),
        ({"schedule": "0 9 */20 * 1#2"}, "schedule", "never fires"),
        ({"timezone": "Mars/Base"}, "timezone", "Mars/Base"),
        ({"timezone": "berlin"}, "timezone", "did you mean Europe/Berlin?"),
        ({"title": "a\x00b"}, "title", "U+0000"),
        ({"title": "x" * 501}, "title", "at most 500"),
        ({"mute": ["checkout until Feb 1"]}, "mute", "should end in a date such as 2027-02-01"),
        ({"mute": ["checkout Until next week"]}, "mute", "should end in a date"),
        ({"mute": ["checkout through Friday"]}, "mute", "should end in a date"),
        ({"mute": ["checkout", "until 2027-02-01"]}, "mute", "no comma"),
        ({"watch": [" "]}, "watch", "empty"),
        ({"watch": ["x"] * 1001}, "watch", "at most 1,000"),
        ({"days_off": ["01/02/2027"]}, "days_off", "2027-02-01"),
        ({"days_off": [datetime.fromisoformat("2027-01-18T09:00Z")]}, "days_off", "a date"),
        ({"sources": []}, "sources", "at least one"),
        ({"sources": ["#support"]}, "sources", "slack:#support"),
        ({"sources": ["slack:#support", "Slack:#Support"]}, "sources", "listed twice"),
        ({"sources": [{"include": "all"}]}, "sources.from", "required"),
        ({"sources": [{"from": "github:acme/api", "include": "alerts"}]}, "sources.include", "attention, all"),
        ({"destination": "github:acme/ops"}, "destination", "an issue"),
        ({"heartbeat_url": "ftp://monitor.example"}, "heartbeat_url", "https://"),
        ({"reader": {"slack": "ada"}}, "reader.slack", "member id"),
        ({"reader": {"away_until": "2027-07-01"}}, "reader", "who is away"),
        ({"people": {"ada": "U01234567", "Ada": "U07654321"}}, "people", "given twice"),
    ],
)
def test_a_mistake_names_its_key_and_what_was_expected(wrong, key, words):
    found = mistakes(USUAL | wrong)
    assert list(found) == [key]
    assert words in found[key]


def test_all_mistakes_are_found_at_once():
    assert set(mistakes({"slug": "ops", "max_lines": 0})) == {"max_lines", *USUAL} - {"slug"}


@given(
    st.sampled_from(sorted(EVERYTHING)),
    st.recursive(
        st.text() | st.integers() | st.floats() | st.booleans() | st.dates(),
        lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(["from", "words", "until", "slack"]), inner),
        max_leaves=4,
    ),
)
def test_any_value_is_refused_or_gives_rules_that_load(key, value):
    with suppress(Invalid):
        assert 1 <= Rules.load(parse(USUAL | {key: value}).rules).max_lines <= 50
