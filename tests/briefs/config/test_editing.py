from datetime import UTC, date, datetime

import pytest

from briefs.config import editing
from briefs.config.spec import parse
from briefs.models import Brief
from daybook.management.base import SHELL
from ledger.errors import Refused
from ledger.models import Event
from tests.briefs.config.test_spec import EVERYTHING, USUAL
from tests.driver import DAY, HOUR, MONDAY


def save(**changes):
    return editing.save(parse(USUAL | {"timezone": "UTC"} | changes), SHELL)


def june(day, hour):
    return datetime(2027, 6, day, hour, tzinfo=UTC)


def test_a_description_parses_to_the_same_spec(db):
    editing.save(parse(EVERYTHING), SHELL)
    assert parse(editing.describe(Brief.objects.get())) == parse(EVERYTHING)


def test_only_a_change_is_audited(db):
    save(), save(), save(max_lines=3, sources=["slack:#other"]), save(max_lines=3, sources=["slack:#other"])
    assert list(Event.objects.order_by("pk").values_list("action", "detail")) == [
        ("created", {}),
        ("edited", {"changed": ["sources", "max_lines"]}),
    ]


def test_slots_before_an_edit_of_the_schedule_do_not_count(db, clock):
    assert save().next_slot == june(8, 9)
    clock.move_to(june(10, 12))
    assert save(title="Other").next_slot == june(8, 9)
    assert save(schedule="0 10 * * *").next_slot == june(11, 10)
    assert save(schedule="0 10 * * *", timezone="America/New_York").next_slot == june(10, 14)


def test_applying_an_archived_brief_brings_it_back_from_now(db, clock):
    editing.set_archived(save(), True, SHELL)
    clock.move_to(june(20, 12))
    assert save(archived=True).archived
    assert (save().archived, save().next_slot) == (False, june(21, 9))


def test_resuming_is_recorded(db, clock):
    brief = save()
    editing.set_paused(brief, True, SHELL)
    assert Brief.objects.filter(paused=True, resumed_at=None).exists()
    editing.set_paused(brief, False, SHELL)
    assert Brief.objects.filter(paused=False, resumed_at__gte=MONDAY).exists()


def test_only_a_reader_can_be_away_and_only_until_a_later_day(db, clock):
    with pytest.raises(Refused, match="no reader"):
        editing.set_away(save(), date(2027, 7, 1), SHELL)
    brief = save(reader={"github": "ada"})
    with pytest.raises(Refused, match="after today"):
        editing.set_away(brief, MONDAY.date(), SHELL)
    editing.set_away(brief, date(2027, 7, 1), SHELL)
    assert Brief.objects.get().rules == {"reader": {"github": "ada", "away_until": "2027-07-01"}}
    editing.set_away(brief, None, SHELL)
    assert Brief.objects.get().rules == {"reader": {"github": "ada"}}


def test_a_rejected_edition_goes_to_the_new_destination(daybook, slack, support):
    slack.say(support, "moving house", ago=HOUR)
    daybook.destination.is_member = False
    daybook.follow_all(support)
    assert daybook.run() == 3
    elsewhere = slack.add_channel("elsewhere")
    daybook.follow_all(support, destination="slack:#elsewhere")
    assert daybook.edition() == ("superseded", None)
    assert daybook.run() == 0
    assert len(slack.posts_in(elsewhere)) == slack.times_posted("moving house") == 1


def test_a_source_taken_out_asks_nothing_and_catches_up_when_put_back(daybook, slack, support):
    other = slack.add_channel("other", is_member=False)
    slack.say(other, "while it was out", ago=HOUR)
    daybook.follow_all(support, other)
    assert daybook.run() == 3
    daybook.follow_all(support)
    assert daybook("status").status == 0
    daybook.wait(3 * DAY)
    daybook.follow_all(support, other)
    assert len(daybook.reviews("coverage_gap")) == 1
    other.is_member = True
    assert daybook.run() == 0
    assert slack.times_posted("while it was out") == 1
