"""The history: runs, since a slot that was missed or skipped has no edition."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from django import forms
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.db.models.functions import Coalesce

from briefs.models import Edition, Post
from daybook.web.editions import record
from daybook.web.filters import DayFilters
from daybook.web.paging import are_many, narrowed, unindexed
from ledger.models import Effect, Run

_WITHOUT_EDITION = (Run.State.MISSED, Run.State.SKIPPED)


class HistoryFilters(DayFilters):
    state = forms.ChoiceField(
        required=False,
        choices=[
            ("", "All states"),
            *Edition.State.choices,
            *((state.value, state.label) for state in _WITHOUT_EDITION),
        ],
    )
    field_order = ["brief", "state"]

    def runs(self) -> QuerySet[Run]:
        ids = self.job_ids()
        found = narrowed(Run.objects.all(), Q(job__in=ids)).alias(at=Coalesce("slot", "created_at"))
        if (state := self.cleaned_data.get("state")) in _WITHOUT_EDITION:
            found = found.filter(state=state)
        elif state:
            found = found.filter(_has_edition(state, ids))
        return found.filter(self.within_days()).prefetch_related("job")


def _has_edition(state: str, brief_ids: list[int]) -> Q:
    """A rare state is looked up. A common one soon turns up among the runs."""
    editions = Edition.objects.filter(state=state, brief__in=brief_ids)
    if not are_many(editions):
        return Q(pk__in=editions.values("run"))
    return Q(Exists(Edition.objects.filter(unindexed(Q(state=state)), run=OuterRef("pk"))))


@dataclass(frozen=True)
class Line:
    run: Run
    edition: Edition | None = None
    effects: tuple[Effect, ...] = ()  # its post first
    spans: Sequence[record.Covered] = ()

    @property
    def items(self) -> int:
        return sum(effect.entry_count for effect in self.effects)

    @property
    def covered(self) -> int:
        return sum(span.state == record.COVERED for span in self.spans)


def lines(runs: list[Run], state: str) -> list[Line]:
    """One for each edition in this state, or in any, and one for each run that has none."""
    effects, editions = defaultdict(list), defaultdict(list)
    sent = Post.objects.filter(edition__run__in=runs).select_related("decided_by").defer("payload", "rows")
    for effect in sent.order_by("part"):
        effects[effect.edition_id].append(effect)
    for edition in Edition.objects.filter(run__in=runs).defer("rules").order_by("-pk"):
        if state in ("", edition.state):
            editions[edition.run_id].append(edition)
    found, spans = [], record.spans([edition for own in editions.values() for edition in own])
    for run in sorted(runs, key=lambda run: run.moment, reverse=True):
        if run.state != Run.State.DONE and state in ("", run.state):
            found.append(Line(run))
        found += [Line(run, one, tuple(effects[one.pk]), spans[one.pk]) for one in editions[run.pk]]
    return found
