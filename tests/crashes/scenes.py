"""Four short pieces of work. Each scene sets the stage, and returns the work that is to be cut short."""

from datetime import UTC, datetime, timedelta

from ledger.models import Bookmark
from reconciliation.models import Review
from tests.driver import DAY, HOUR, MONDAY
from tests.simulation import judge, people, talk
from tests.simulation.stage import Stage


class Scene(Stage):
    needs_another_edition = False

    def __init__(self):
        super().__init__(MONDAY - timedelta(hours=1))

    def begin(self, lines=1, destination="slack:#daily", source="slack:#one", include="all"):
        """A brief whose slot has just come."""
        self.slack.add_channel("one")
        self.slack.add_channel("daily")
        self.slack.history_lag = 1e-6
        for _ in range(lines):
            talk.say(self, "#one")
        self.configure("ops", destination=destination, sources=[{"from": source, "include": include}], max_lines=1)
        self.wait(HOUR)

    def lose_the_answer(self, *, applied):
        """The post is uncertain, and any copy of it hidden for a minute."""
        self.slack.history_lag = 60
        fault = self.slack.on("chat.postMessage").hang_up()
        if applied:
            fault.apply()
        self.work()
        self.slack.history_lag = 1e-6

    def recover(self):
        """Past every lease, claim and deadline."""
        self.wait(120)
        self.work()

    def settle(self):
        """By itself as far as it can, and then with the help of people."""
        self.recover()
        judge.settled(self)
        while Review.objects.open().exists():
            self.keep_reviews()
            people.clear_queue(self)
            self.recover()
        if self.needs_another_edition:
            self.wait(DAY)
            self.work()
        judge.at_the_end(self)


def run(scene):
    """With more lines than the post takes, so with a reply."""
    scene.begin(lines=2)
    return scene.work


def run_on_github(scene):
    talk.open_pull(scene, scene.github.add_repository("acme/api").full_name)
    scene.github.open_issue(scene.github.add_repository("acme/ops"), "Daily brief")
    scene.begin(0, "github:acme/ops#1", "github:acme/api")
    return scene.cron


def reconciliation(scene):
    scene.begin(lines=2)
    scene.lose_the_answer(applied=True)
    return scene.recover


def repost(scene):
    scene.begin()
    scene.lose_the_answer(applied=False)
    review = Review.objects.get()

    def work():
        _as_noted(scene, lambda: people.ask(scene, review, "ana"))
        _as_noted(scene, lambda: people.approve(scene, review, "bo"))
        scene.work()

    return work


def bookmark_move(scene):
    scene.begin()
    talk.say(scene, "#one", ago=3 * DAY)
    scene.work()
    scene.needs_another_edition, bookmark = True, Bookmark.objects.get()

    def work():
        _as_noted(scene, lambda: people.move(scene, bookmark, datetime.fromtimestamp(scene.time - 4 * DAY, UTC)))
        scene.work()

    return work


def _as_noted(scene, decide):
    """A crash just after a decision's commit comes only once the judge has noted the decision."""
    listener, late = scene.tap.listener, []
    scene.tap.listener = lambda point, path: late.append(point) if point == "committed" else listener(point, path)
    decide()
    scene.tap.listener = listener
    for point in late:
        listener(point, "")


SCENES = [run, run_on_github, reconciliation, repost, bookmark_move]
