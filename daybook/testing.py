"""The test kit for connectors. It runs real briefs through yours, and tries it against Daybook's promises.

Subclass `DestinationTests` or `SourceTests` in a pytest module, point your connector at a stand-in for its service
in an autouse fixture, and fill in the abstract methods. It needs pytest-django, and `daybook.settings.testing`.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, ClassVar

import pytest
from django.core import serializers

from briefs.compose.layout import Room
from briefs.compose.rows import Row, as_text
from briefs.compose.sections import Section
from briefs.config import editing, spec
from briefs.connectors import Connectors, DestinationConnector, Found, SourceConnector, installed, kind_of
from briefs.models import Brief, Fault
from briefs.pipeline import reading
from briefs.verdicts import Candidate, Earned, Occasion, Verdict
from daybook.workers.cron import run_once
from ledger.errors import Trouble
from ledger.items import State
from ledger.models import MACHINE, Attempt, Bookmark, Effect, Event, Source
from ledger.windows import Window
from reconciliation.destination import Destination, Outcome, Sent
from reconciliation.models import Review

NEWS = "The walrus memo is overdue"


class _Outbox(Destination):
    def is_inside(self, address: str) -> bool:
        return True

    def send(self, address: str, parent: str, payload: dict[str, Any]) -> Outcome:
        Memory.posts.append(payload["text"])
        return Sent()


class Memory(SourceConnector, DestinationConnector):
    """The other end of each trial: a source that holds `NEWS`, and a destination that keeps what it is sent."""

    posts: ClassVar[list[str]] = []
    destination = _Outbox()
    room = Room(lambda row: 1, post=10_000, overflow=10_000, has_threads=False)

    def find_sources(self, targets: Sequence[str]) -> dict[str, list[Found] | Trouble]:
        return {target: [Found(target, "the kit", "")] for target in targets}

    def read(self, windows: Sequence[Window], deadline: float) -> None:
        for window in windows:
            window.finish([] if window.items.exists() else [State("1", window.read.until, NEWS, {})])

    def judge(self, candidates: Sequence[Candidate], bookmark: Bookmark, occasion: Occasion) -> list[Verdict]:
        return [Earned(Section.FLAGGED, "it is new", "new", item.at, item.remote_id) for item in candidates]

    def payload(self, rows: Sequence[Row], folded: Sequence[Row], key: str, options: Any = None) -> dict[str, Any]:
        return {"text": as_text([*rows, *folded])}


class _Trial(ABC):
    target: str  # as a brief file would give it

    @pytest.fixture(autouse=True)
    def _memory(self, transactional_db: None, monkeypatch: pytest.MonkeyPatch) -> None:
        monkeypatch.setitem(installed(), "memory", f"{__name__}:Memory")
        monkeypatch.setattr(Memory, "posts", [])
        # Daybook logs only the type of an exception in `read`. The connector's author needs its traceback.
        monkeypatch.setattr(reading.logger, "error", partial(reading.logger.error, exc_info=True))

    def save_brief(self, **keys: Any) -> Brief:
        usual = {"slug": "trial", "schedule": "0 9 29 2 *", "timezone": "UTC", "max_lines": 50}
        return editing.save(spec.parse(usual | keys), MACHINE)

    def run(self, brief: Brief) -> None:
        """Make and send an extra edition."""
        run_once([brief], extra_by=MACHINE)
        faults = [str(fault) for fault in Fault.objects.all()]
        assert not faults, f"The connector raised: {faults}"


class DestinationTests(_Trial):
    outside_target = ""  # a place that outsiders can read, if `target` is not one

    @abstractmethod
    def received(self) -> list[str]:
        """The text of every post that the stand-in has accepted."""

    @abstractmethod
    def lose_next_answer(self) -> None:
        """Have the stand-in accept the next post, and hang up without an answer."""

    @abstractmethod
    def refuse_next_post(self) -> None:
        """Have the stand-in answer the next post with a clear refusal, and keep nothing."""

    def test_a_brief_arrives_once(self) -> None:
        brief = self._brief()
        self.run(brief)
        assert self._state(brief) == Effect.State.CONFIRMED, "A post that was accepted must be `Sent`."
        self.run(brief)
        assert self._copies() == 1, "The post must hold the text of its rows, and arrive once."

    def test_a_lost_answer_is_found_or_goes_to_a_person_and_is_not_sent_again(self) -> None:
        brief = self._brief()
        self.lose_next_answer()
        self.run(brief)
        assert self._copies() == 1, "`send` must make one request, with its library's retries off."
        assert Attempt.objects.filter(outcome=Attempt.Outcome.UNKNOWN).exists(), "A lost answer must be `Unknown`."
        if Connectors().destination(brief.target).can_look:
            assert self._state(brief) == Effect.State.CONFIRMED, "`find` must return the post, with its key."
        else:
            assert Review.objects.open().filter(kind=Review.Kind.UNCERTAIN).exists()
        self.run(brief)
        assert self._copies() == 1
        self._assert_no_secret_is_stored(brief)

    def test_a_refused_post_is_not_counted_and_its_items_arrive_later(self) -> None:
        brief = self._brief()
        self.refuse_next_post()
        self.run(brief)
        assert self._state(brief) in (Effect.State.PENDING, Effect.State.REJECTED), "A refusal must be `NotApplied`."
        self._assert_no_secret_is_stored(brief)
        self.run(brief)
        assert self._copies() == 1

    def test_outsiders_get_nothing_without_share_outside(self) -> None:
        brief = self.save_brief(sources="memory:news", destination=self.outside_target or self.target)
        self.run(brief)
        assert (self._state(brief), self._copies()) == (Effect.State.REJECTED, 0), "It must count as outside."

    def _brief(self) -> Brief:
        return self.save_brief(sources="memory:news", destination=self.target, share_outside=True)

    def _copies(self) -> int:
        return sum(NEWS in text for text in self.received())

    def _state(self, brief: Brief) -> str:
        return brief.posts.earliest("pk").state

    def _assert_no_secret_is_stored(self, brief: Brief) -> None:
        rows = [row for model in (Brief, Effect, Attempt, Event, Review) for row in model._default_manager.all()]
        stored = serializers.serialize("json", rows)
        for setting in Connectors().get(kind_of(brief.target)).settings:
            is_leaked = setting.secret and setting.hide(stored) != stored
            assert not is_leaked, f"{setting.name} must stay out of addresses, payloads and the causes of failures."


class SourceTests(_Trial):
    include = "attention"  # one under which every item of `add_item` earns a line
    items = 30  # enough to fill more than one page, and at most 50

    @abstractmethod
    def add_item(self, text: str) -> None:
        """Put an item with this text into the stand-in, dated within the last few hours."""

    @abstractmethod
    def fail_after_first_page(self) -> None:
        """Have the stand-in give one page of items, and fail every later one until `heal`."""

    @abstractmethod
    def heal(self) -> None: ...

    def test_each_item_is_told_once(self) -> None:
        brief, texts = self._brief(), list(self._add_items())
        self.run(brief)
        self.run(brief)
        self._assert_told_once(texts)

    def test_a_failure_halfway_leaves_the_cursor_alone_and_loses_nothing(self) -> None:
        brief, texts = self._brief(), list(self._add_items())
        self.fail_after_first_page()
        self.run(brief)
        assert Source.objects.get().cursor is None, "`read` must not finish a window of which a page is missing."
        assert "⚠" in Memory.posts[0], "The edition must warn of what was not read."
        self.heal()
        self.run(brief)
        self._assert_told_once(texts)

    def _brief(self) -> Brief:
        return self.save_brief(sources={"from": self.target, "include": self.include}, destination="memory:posts")

    def _add_items(self) -> Iterator[str]:
        for number in range(self.items):
            self.add_item(text := f"Walrus{number:02} memo")
            yield text

    def _assert_told_once(self, texts: Sequence[str]) -> None:
        """A line that is repeated on purpose says that it is still waiting."""
        lines = [line for post in Memory.posts for line in post.splitlines() if "still waiting" not in line]
        wrong = {text: count for text in texts if (count := sum(text in line for line in lines)) != 1}
        assert not wrong, f"These items were not told exactly once: {wrong}"
