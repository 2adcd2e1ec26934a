"""Reading pull requests: every open one, the closed ones down to the cursor, and by id any that vanished."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from briefs.connectors.github import checks, queries
from briefs.connectors.github.answers import Answer, Json, Missing, Overloaded, trouble_of
from briefs.connectors.github.client import Client
from briefs.connectors.github.pulls import Checks, Pull, Turn
from briefs.connectors.github.turns import Look, seconds
from ledger.errors import Trouble
from ledger.items import State
from ledger.models import Read
from ledger.windows import LeaseLost, Window

# GitHub ends a query after ten seconds, and what counts is the query's total of open pull requests.
TOTAL = 40
PAGE = 25  # the most from one repository
SHARED_PAGE = 4  # repositories share a query only while each gets this many
GROW_AFTER = 10  # answers in a row, after which a total that was lowered is doubled
LISTS = ("open", "closed")
_MAY_BE_HIDDEN = {"statusCheckRollup", "requestedReviewer", "author"}


class Scan:
    """One repository's way through its window."""

    def __init__(self, window: Window) -> None:
        self.window = window
        progress = window.read.progress
        # The lists that have more, each with its page token; and the stored open ones that no page has had yet.
        self.after: dict[str, str | None] = dict(progress.get("after", dict.fromkeys(LISTS)))
        stored = window.items.filter(is_open=True).values_list("remote_id", flat=True)
        self.unseen: set[str] = set(progress.get("unseen", stored))

    @property
    def total(self) -> int:
        """The most pull requests to ask for in a query that includes this repository. It outlasts the window."""
        return int(self.window.source.notes.get("total", TOTAL))

    def set_total(self, total: int) -> None:
        self.window.note(total=min(total, TOTAL), answers=0)

    def count_answer(self) -> None:
        if self.total == TOTAL:
            return
        if (answers := self.window.source.notes["answers"] + 1) < GROW_AFTER:
            self.window.note(answers=answers)
        else:
            self.set_total(self.total * 2)

    @property
    def progress(self) -> Json:
        return {"after": self.after, "unseen": sorted(self.unseen)}

    def take_page(self, answer: Answer, alias: str, red: dict[str, Checks]) -> None:
        errors = answer.errors_under(alias)
        if any(error.get("type") == "INVALID_CURSOR_ARGUMENTS" for error in errors) and any(self.after.values()):
            self.after = dict.fromkeys(self.after)
            return
        repository, looks = checked(answer, alias), []
        for name in list(self.after):
            page = repository[name]
            nodes = [(node, _hides_checks(errors, alias, name, "nodes", n)) for n, node in enumerate(page["nodes"])]
            wanted = [(node, hides) for node, hides in nodes if name == "open" or not self._is_before_window(node)]
            if page["pageInfo"]["hasNextPage"] and len(wanted) == len(nodes):
                self.after[name] = page["pageInfo"]["endCursor"]
            else:
                del self.after[name]
            looks += wanted
        self._store(answer, repository, looks, [], red)

    def take_vanished(self, answer: Answer, ids: Sequence[str], red: dict[str, Checks]) -> None:
        repository, looks, deleted = checked(answer, "repository"), [], []
        for n, remote_id in enumerate(ids):
            try:
                looks.append((checked(answer, f"p{n}"), _hides_checks(answer.errors, f"p{n}")))
            except Missing:
                deleted.append(remote_id)
        self._store(answer, repository, looks, deleted, red)

    def _is_before_window(self, node: Json) -> bool:
        return seconds(node["updatedAt"]) < int(self.window.read.since.timestamp())

    def _store(
        self,
        answer: Answer,
        repository: Json,
        looks: list[tuple[Json, bool]],
        deleted: list[str],
        red: dict[str, Checks],
    ) -> None:
        window, ids = self.window, [node["id"] for node, _ in looks] + deleted
        window.heard_clock(answer.time)
        window.describe(repository["nameWithOwner"], repository["url"], is_private=False)
        window.found_archived(repository["isArchived"])
        rows = list(window.items.filter(remote_id__in=ids).values_list("remote_id", "data", "fingerprint"))
        earlier = {remote_id: Pull.load(data) for remote_id, data, _ in rows}
        now, last_read = int(answer.time.timestamp()), int((window.source.cursor or window.read.until).timestamp())
        states: list[State] = []
        for node, hides_checks in looks:
            was, is_archived = earlier.get(node["id"]), repository["isArchived"]
            look = Look(node, was, last_read, now, hides_checks, is_archived, red.get(node["id"]))
            states.append(look.pull().as_state(node["id"], node["title"]))
        for remote_id in earlier.keys() & deleted:
            states.append(replace(earlier[remote_id], turn=Turn.DELETED, updated=now).as_state(remote_id, ""))
        self.unseen.difference_update(ids)
        if self.after or self.unseen:
            window.store(states, self.progress, {remote_id: fingerprint for remote_id, _, fingerprint in rows})
        else:
            window.finish(states)


@dataclass
class PullFetcher:
    """One step of reading, for repositories that share their requests."""

    client: Client
    deadline: float

    def read(self, windows: Sequence[Window]) -> None:
        scans = []
        for window in windows:
            if window.read.purpose == Read.Purpose.SWEEP:  # every read sweeps all that is open
                _alone(window, window.finish)
            else:
                scans.append(Scan(window))
        while scans := [scan for scan in scans if not scan.window.ended]:
            # Those that were in no failed query go first, so that a slow repository delays few others.
            total = max(scan.total for scan in scans)
            scans_now = [scan for scan in scans if scan.total == total]
            if paging := [scan for scan in scans_now if scan.after]:
                self._read_pages(paging[: max(total // SHARED_PAGE, 1)], total)
            else:
                self._look_up_vanished(scans_now[0], total)
            if time.monotonic() >= self.deadline:
                return

    def _read_pages(self, scans: list[Scan], total: int) -> None:
        size = min(total // len(scans), PAGE)
        variables: Json = {"size": size}
        for n, scan in enumerate(scans):
            variables |= page_variables(n, scan.window.source.remote_id, scan.after)
        if answer := self._ask(scans, queries.pages(len(scans)), variables, size * len(scans)):
            pages = ((repository or {}).get("open") or {} for repository in answer.data.values())
            red = checks.of_red_ones(self.client, (pull for page in pages for pull in page.get("nodes") or () if pull))
            for n, scan in enumerate(scans):
                _alone(scan.window, partial(scan.take_page, answer, f"r{n}", red))

    def _look_up_vanished(self, scan: Scan, total: int) -> None:
        ids = sorted(scan.unseen)[: min(total, PAGE)]
        variables = {"repository": scan.window.source.remote_id} | {f"id{n}": id_ for n, id_ in enumerate(ids)}
        if answer := self._ask([scan], queries.by_id(len(ids)), variables, len(ids)):
            still_open = (pull for pull in answer.data.values() if pull and pull.get("state") == "OPEN")
            _alone(scan.window, partial(scan.take_vanished, answer, ids, checks.of_red_ones(self.client, still_open)))

    def _ask(self, scans: list[Scan], query: str, variables: Json, asked_for: int) -> Answer | None:
        """None if GitHub could not manage that many pull requests."""
        try:
            answer = self.client.query(query, variables, can_shrink=True)
        except Overloaded:
            for scan in scans:
                _alone(scan.window, partial(_shrink, scan, asked_for))
            return None
        for scan in scans:
            _alone(scan.window, scan.count_answer)
        return answer


def _shrink(scan: Scan, asked_for: int) -> None:
    if asked_for > 1:
        scan.set_total(asked_for // 2)
    else:
        scan.set_total(TOTAL)  # the size was not the cause
        raise Overloaded


def page_variables(n: int, repository_id: str, after: dict[str, str | None]) -> Json:
    wanted = {f"{name}{n}": name in after for name in LISTS}
    return {f"id{n}": repository_id, **wanted, **{f"{name}After{n}": token for name, token in after.items()}}


def checked(answer: Answer, alias: str) -> Json:
    """That part of the answer, unless more is missing from it than a token may be refused."""
    errors = [error for error in answer.errors_under(alias) if _MAY_BE_HIDDEN.isdisjoint(error.get("path") or ())]
    if errors:
        raise trouble_of(errors)
    if not (node := answer.data.get(alias)):
        raise Missing
    return dict(node)


def _hides_checks(errors: list[Json], *pull: str | int) -> bool:
    return any((error.get("path") or [])[: len(pull) + 1] == [*pull, "statusCheckRollup"] for error in errors)


def _alone(window: Window, work: Callable[[], None]) -> None:
    """What goes wrong with one repository ends only its own window."""
    with suppress(LeaseLost):
        try:
            work()
        except Trouble as trouble:
            window.fail(trouble)
