"""Each fault that the simulation found, cut down to its cause."""

from datetime import UTC, datetime

import pytest

from briefs.connectors import Connectors
from briefs.models import Post
from briefs.pipeline import between_runs, coverage
from daybook.database import backups
from daybook.workers import agenda
from ledger.models import Bookmark, Gap, Item, Source
from reconciliation import decisions
from reconciliation.models import Review
from tests.crashes.scenes import Scene
from tests.driver import DAY, HOUR, MINUTE
from tests.simulation import channels, people, talk
from tests.simulation.stage import empty_database


@pytest.fixture
def scene(transactional_db):
    with Scene() as scene:
        yield scene


@pytest.fixture
def restored(scene, tmp_path):
    """Back up, let the work happen, and restore."""

    def forget(work):
        backups.back_up(tmp_path / "backup", replace=True)
        work()
        empty_database()
        backups.restore(tmp_path / "backup")

    return forget


def tomorrow(scene, days=1):
    scene.wait(days * DAY)
    scene.work()


def meanwhile(scene, point, path, intrusion):
    """A worker, overtaken the first time that it reaches the point."""
    waiting = [intrusion]

    def listener(*reached):
        if waiting and reached[0] == point and reached[1].endswith(path):
            scene.tap.as_process(waiting.pop(), None)

    scene.tap.as_process(scene.work, listener)
    assert not waiting


def move(scene, days_ago):
    people.move(scene, Bookmark.objects.get(), datetime.fromtimestamp(scene.time - days_ago * DAY, UTC))


def test_pull_request_that_was_idle_is_told_when_it_is_merged(scene):
    pull = scene.github.open_pull(scene.github.add_repository("acme/api"), "Add retries")
    scene.begin(0, source="github:acme/api")
    scene.work()
    tomorrow(scene, 21)
    assert "idle" in scene.slack.posts[-1].words
    scene.github.merge(pull)
    tomorrow(scene)
    assert "Add retries · someone · merged" in scene.slack.posts[-1].words


def test_reply_that_shows_up_after_a_later_one_is_told(scene):
    scene.begin()
    [parent] = scene.record.said.values()
    scene.slack.history_lag = HOUR
    slow = talk.say(scene, "#one", parent=parent)
    scene.slack.history_lag = 1e-6
    talk.say(scene, "#one", parent=parent)
    scene.work()
    tomorrow(scene)
    assert slow.token in scene.slack.posts[-1].words


def test_item_first_read_after_a_forgotten_post_was_found_is_marked_too(scene, restored):
    scene.begin()
    scene.work()
    news = talk.say(scene, "#one")
    restored(lambda: tomorrow(scene))
    scene.slack.channel("one").is_member = False
    tomorrow(scene)
    scene.slack.channel("one").is_member = True
    tomorrow(scene)
    assert f"“{news.token} is blue” · possibly sent before" in scene.slack.posts[-1].words


def test_restore_that_forgets_the_first_run_leaves_no_hole(scene, restored):
    scene.begin()
    restored(scene.work)
    scene.wait(HOUR)
    untold = talk.say(scene, "#one")
    tomorrow(scene, 3)
    assert scene.slack.times_posted(untold.token) == 1
    assert "“m0x is blue” · possibly sent before" in "".join(post.words for post in scene.slack.posts[1:])


def test_move_back_undoes_the_write_off_of_an_item_that_was_folded(scene):
    scene.begin()
    scene.lose_the_answer(applied=False)
    people.ask(scene, Review.objects.get(), "ana", fold=True)
    people.approve(scene, Review.objects.get(), "bo")
    move(scene, 0)
    move(scene, 1)
    tomorrow(scene)
    assert scene.slack.times_posted("m0x") == 1


def test_unread_source_is_named_though_its_gap_is_closed_that_instant(scene, monkeypatch):
    scene.begin()
    scene.slack.channel("one").is_member = False
    record = coverage.record

    def record_and_close(*args, **options):
        record(*args, **options)
        decisions.confirm(Review.objects.open().get(), scene.people["ana"], "I read it myself")

    monkeypatch.setattr(coverage, "record", record_and_close)
    scene.work()
    assert "#one could not be read" in scene.slack.posts[-1].words


def test_old_read_of_a_frozen_worker_does_not_cover_a_newer_gap(scene, monkeypatch):
    scene.begin()
    whole = coverage.shortfall

    def freeze(*args):
        monkeypatch.setattr(coverage, "shortfall", whole)
        scene.slack.channel("one").is_member = False
        scene.wait(MINUTE)
        scene.cron(extra=True)
        return whole(*args)

    monkeypatch.setattr("briefs.pipeline.running.editions.make_way", lambda run: True)
    monkeypatch.setattr(coverage, "shortfall", freeze)
    scene.work()
    assert Gap.objects.get().state == "open"


def test_gap_is_read_once_and_covered_though_the_clock_was_set_back(scene):
    scene.begin()
    scene.clock_error = 20 * MINUTE
    scene.slack.on("conversations.history", times=2).hang_up()
    scene.work()
    scene.clock_error, before = 0, len(scene.slack.calls("conversations.history"))
    agenda.perform("retry_gaps", [Gap.objects.get().pk])
    assert (Gap.objects.get().state, len(scene.slack.calls("conversations.history"))) == ("covered", before + 1)


def test_run_that_read_back_to_a_moved_bookmark_leaves_no_read_due(scene):
    scene.begin()
    scene.cron()
    move(scene, 3)
    scene.wait(DAY)
    scene.cron()
    assert not scene.is_pressing()


def test_span_lost_to_retention_is_not_cut_short_by_a_slow_clock(scene):
    scene.begin()
    scene.slack.retention = 7 * DAY
    scene.configure("ops", sources=[{"from": "slack:#one", "include": "all", "retention_days": 7}])
    scene.work()
    scene.wait(DAY)
    lost = talk.say(scene, "#one")
    scene.wait(7 * DAY + 5 * MINUTE)
    scene.clock_error = -20 * MINUTE
    scene.work()
    assert scene.slack.times_posted(lost.token) == 0
    assert Gap.objects.get(kind="lost").end.timestamp() > lost.at


def test_written_off_post_that_never_went_loses_its_text_at_the_age_limit(scene):
    scene.keep_text_for(2)
    scene.begin()
    scene.slack.on("chat.postMessage").error("restricted_action")
    scene.work()
    people.write_off(scene, Review.objects.get(), "ana")
    scene.erase()
    assert "m0x" in str(Post.objects.values_list("payload", "rows").get())
    scene.wait(2 * DAY)
    scene.erase()
    assert Post.objects.values_list("payload", "rows").get() == ({}, [])


@pytest.mark.parametrize("is_first_read", [True, False])
def test_text_that_is_erased_in_the_middle_of_a_read_is_read_again(scene, is_first_read):
    scene.keep_text_for(2)
    scene.begin(0)
    if not is_first_read:
        scene.work()
        move(scene, 5)
    scene.slack.page_cap, old = 2, 0 if is_first_read else 3 * DAY
    said = [talk.say(scene, "#one", ago=old + hours * HOUR) for hours in (4, 3, 2, 1)]
    said.append(talk.say(scene, "#one", parent=said[-1], ago=old))
    scene.slack.on("conversations.history", skip=1).rate_limit(60)
    scene.work()
    scene.configure("ops", paused=True, max_lines=8)
    scene.wait(3 * DAY)
    scene.erase()
    assert Item.objects.filter(is_erased=True).exists()
    scene.configure("ops", paused=False)
    scene.work()
    assert [scene.slack.times_posted(one.token) for one in said] == [1] * 5
    assert not Gap.objects.filter(kind="lost").exists()


def test_replaced_channel_is_swept_before_it_is_let_go(scene):
    scene.begin()
    long_silent = talk.say(scene, "#one", ago=45 * DAY)
    scene.work()
    reply = talk.say(scene, "#one", parent=long_silent)
    channels.replace(scene, "#one", is_deleted=False)
    for _ in range(4):
        tomorrow(scene)
        scene.work()
    assert scene.slack.times_posted(reply.token) == 1
    assert Bookmark.objects.followed().count() == 1


def test_successor_that_is_given_by_id_before_its_name_moves_is_owed_from_its_beginning(scene):
    scene.begin()
    scene.work()
    scene.configure("ops", paused=True)
    channels.replace(scene, "#one", is_deleted=False)
    early = talk.say(scene, "#one")
    scene.wait(3 * DAY)
    both = [{"from": f"slack:{place}", "include": "all"} for place in ("#one", early.place)]
    scene.configure("ops", paused=False, sources=both)
    scene.work()
    assert scene.slack.times_posted(early.token) == 1


def test_erased_items_of_a_deleted_channel_become_a_gap_that_a_person_can_end(scene):
    scene.keep_text_for(2)
    scene.begin()
    scene.slack.on("chat.postMessage").error("restricted_action")
    scene.work()
    scene.configure("ops", paused=True)
    channels.replace(scene, "#one", is_deleted=True)
    scene.wait(3 * DAY)
    scene.erase()
    scene.configure("ops", paused=False)
    scene.work()
    lost = Gap.objects.get(kind="lost")
    assert lost.start.timestamp() <= scene.record.said["m0x"].at <= lost.end.timestamp()
    people.clear_queue(scene)
    tomorrow(scene)
    assert not Review.objects.open().exists()


def test_channel_is_known_to_be_private_though_the_identity_cannot_be_had(scene):
    scene.begin(lines=0)
    scene.work()
    scene.wait(DAY - HOUR)
    said = talk.say(scene, "#one")
    scene.wait(MINUTE)
    between_runs.refresh([Source.objects.get().pk], Connectors())
    assert Item.objects.filter(text__contains=said.token).exists()
    scene.slack.channel("one").is_private = True
    scene.slack.on("auth.test", times=2).html(503)
    scene.wait(HOUR)
    scene.work()
    assert Source.objects.get().is_private
    assert not any(said.token in post.words for post in scene.slack.posts)
