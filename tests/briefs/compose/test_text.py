from datetime import date, datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from briefs.compose import ages
from briefs.compose.text import excerpt

ZONE = ZoneInfo("Europe/Berlin")
FAMILY = "👨‍👩‍👧"


@pytest.mark.parametrize(
    ("text", "most", "expected"),
    [
        ("two\n\tlines\x1b[31m", 20, "two lines [31m"),
        ("\u200b \ufeff", 20, ""),
        ("the quick brown foxes jump", 18, "the quick brown…"),
        (FAMILY * 3, 13, FAMILY * 2 + "…"),
        ("e\u0301" * 9, 6, "e\u0301" * 2 + "…"),
        ("שלום \u202eabc", 20, "\u2068שלום abc\u2069"),
    ],
)
def test_excerpt_is_one_line_cut_between_characters(text, most, expected):
    assert excerpt(text, most) == expected


@given(st.text(), st.integers(10, 60))
def test_excerpt_never_passes_its_limit(text, most):
    assert len(excerpt(text, most)) <= most


@pytest.mark.parametrize(
    ("since", "days_off", "words"),
    [
        ("2027-06-07 06:30", [], "2 hours"),
        ("2027-06-04 08:00", [], "1 day"),
        ("2027-06-04 15:00", [], "since Friday"),
        ("2027-06-01 08:00", [], "4 days"),
        ("2027-06-01 08:00", [date(2027, 6, 3)], "3 days"),
    ],
)
def test_age_on_a_monday_morning_is_in_working_days(since, days_off, words):
    monday = datetime(2027, 6, 7, 9, tzinfo=ZONE)
    assert ages.in_words(datetime.fromisoformat(since).replace(tzinfo=ZONE), monday, ZONE, days_off) == words


@given(st.dates(date(2027, 1, 1), date(2028, 1, 1)), st.integers(0, 30))
def test_counting_working_days_agrees_with_adding_them(day, days):
    since = datetime(day.year, day.month, day.day, 9, tzinfo=ZONE)
    assert ages.working_days(since, ages.working_days_after(since, days, ZONE), ZONE) == days
