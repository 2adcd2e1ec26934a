"""Whether red checks block a merge. GitHub's overall state stays red for optional checks and for superseded runs."""

from collections.abc import Iterable
from contextlib import suppress

from briefs.connectors.github import queries
from briefs.connectors.github.answers import Json
from briefs.connectors.github.client import Client
from briefs.connectors.github.pulls import Checks
from ledger.errors import Trouble

AT_ONCE = 15  # the fields are costly, and GitHub ends a query after ten seconds
_OVERALL = {"PENDING": Checks.RUNNING, "EXPECTED": Checks.RUNNING, "FAILURE": Checks.FAILING, "ERROR": Checks.FAILING}
_PASSED = ("SUCCESS", "NEUTRAL", "SKIPPED")
_NOT_ENDED = (None, "PENDING", "EXPECTED")
_CAN_MERGE = ("CLEAN", "UNSTABLE", "HAS_HOOKS")


def overall(pull: Json) -> Checks:
    return _OVERALL.get((pull.get("statusCheckRollup") or {}).get("state", ""), Checks.FINE)


def of_red_ones(client: Client, pulls: Iterable[Json]) -> dict[str, Checks]:
    """By id, the true state of those that look red. One that GitHub does not explain is left out."""
    red = [pull["id"] for pull in pulls if overall(pull) is Checks.FAILING and not pull["isDraft"]]
    found: dict[str, Checks] = {}
    with suppress(Trouble):  # the pull requests themselves were read, and this detail is not worth a gap
        for at in range(0, len(red), AT_ONCE):
            ids = red[at : at + AT_ONCE]
            variables = {f"id{n}": one for n, one in enumerate(ids)}
            answer = client.query(queries.checks(len(ids)), variables, can_shrink=True)
            found |= {one: _state(pull) for n, one in enumerate(ids) if (pull := answer.data.get(f"p{n}"))}
    return found


def _state(pull: Json) -> Checks:
    contexts = (pull["statusCheckRollup"] or {}).get("contexts") or {}
    runs = contexts.get("nodes") or [None]
    latest = _latest(run for run in runs if run)
    required = [run["result"] for run in latest if run["isRequired"]]
    if pull["mergeStateStatus"] not in _CAN_MERGE:
        is_all = all(runs) and not contexts["pageInfo"]["hasNextPage"]
        if not is_all or any(map(_has_failed, required)):
            return Checks.FAILING
        if any(result in _NOT_ENDED for result in required):
            return Checks.RUNNING
    return Checks.OPTIONAL_FAILED if any(_has_failed(run["result"]) for run in latest) else Checks.FINE


def _latest(runs: Iterable[Json]) -> list[Json]:
    """One run for each check. A rerun that is still queued has no start, and is the latest."""
    named = ({"name": run.get("context"), "result": run.get("conclusion", run.get("state"))} | run for run in runs)
    return list({run["name"]: run for run in sorted(named, key=lambda run: run.get("startedAt") or "~")}.values())


def _has_failed(result: str | None) -> bool:
    return result not in (*_PASSED, *_NOT_ENDED)
