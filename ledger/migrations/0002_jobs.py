"""A brief's row becomes a job's. `briefs.0002` then copies what only a brief has, and `0003` drops it here.

Renames, and the columns of the largest table, are in plain SQL: on SQLite, Django would copy a table for each.
"""

from datetime import UTC, datetime, timedelta
from typing import Any

from django.db import migrations, models
from django.db.models import F, OuterRef, Q, Subquery

COUNTED_MARK = datetime(9000, 1, 1, tzinfo=UTC)  # release 0.1.0 stored this as an idle pull request's `look_again`
FIRST_LOOKBACK = timedelta(hours=24)
OWNED = ("follow", "bookmark", "run", "effect", "event")


def saved_at(apps: Any, alias: str, job: Any) -> datetime:
    """The earliest that a follow with no start can have been saved: every run started all that it found."""
    runs = apps.get_model("ledger", "Run").objects.using(alias).filter(job=job)
    born: datetime = job.created_at
    if not (last_run := runs.aggregate(at=models.Max("created_at"))["at"]):
        return born
    events = apps.get_model("ledger", "Event").objects.using(alias).filter(job=job, action="edited").order_by("at")
    edits = [at for at, detail in events.values_list("at", "detail") if "sources" in detail.get("changed", [])]
    return next((at for at in edits if at >= last_run), edits[-1] if edits else born)


def give_starts(apps: Any, schema_editor: Any) -> None:
    alias = schema_editor.connection.alias
    unstarted = apps.get_model("ledger", "Follow").objects.using(alias).filter(start=None)
    for job in apps.get_model("ledger", "Job").objects.using(alias).filter(pk__in=unstarted.values("job")):
        unstarted.filter(job=job).update(start=saved_at(apps, alias, job) - FIRST_LOOKBACK)


def fill_entries(apps: Any, schema_editor: Any) -> None:
    entries = apps.get_model("ledger", "Entry").objects.using(schema_editor.connection.alias).filter(is_latest=True)
    entries.filter(look_again=COUNTED_MARK).update(counted=True, look_again=None)
    carried = entries.filter(look_again__isnull=False).exclude(state="skipped")
    (carried | entries.filter(snoozed=True)).update(scheduled_at=F("created_at"))


def give_gaps_their_jobs(apps: Any, schema_editor: Any) -> None:
    follows = apps.get_model("ledger", "Follow").objects.filter(pk=OuterRef("follow"))
    apps.get_model("ledger", "Gap").objects.using(schema_editor.connection.alias).update(
        job=Subquery(follows.values("job"))
    )


class Migration(migrations.Migration):
    dependencies = [
        ("ledger", "0001_initial"),
        ("briefs", "0001_initial"),
        ("reconciliation", "0001_initial"),
    ]

    operations = [
        migrations.RunSQL(
            [
                "ALTER TABLE ledger_brief RENAME TO ledger_job",
                *(f"ALTER TABLE ledger_{name} RENAME COLUMN brief_id TO job_id" for name in OWNED),
                "ALTER TABLE ledger_job RENAME COLUMN repost_approvals TO retry_approvals",
                "ALTER TABLE ledger_attempt RENAME COLUMN is_repost TO is_retry",
                "ALTER TABLE ledger_entry RENAME COLUMN line TO topic",
            ],
            state_operations=[
                migrations.RenameModel("Brief", "Job"),
                *(migrations.RenameField(name, "brief", "job") for name in OWNED),
                migrations.RenameField("job", "repost_approvals", "retry_approvals"),
                migrations.RenameField("attempt", "is_repost", "is_retry"),
                migrations.RenameField("entry", "line", "topic"),
                migrations.AlterField(
                    "job", "team", models.ForeignKey("ledger.team", models.PROTECT, related_name="jobs")
                ),
                # The database has carried the new column names into these by itself.
                migrations.RemoveConstraint("follow", "one_follow_per_spelling"),
                migrations.AddConstraint(
                    "follow", models.UniqueConstraint(fields=("job", "target"), name="one_follow_per_spelling")
                ),
                migrations.RemoveConstraint("bookmark", "one_bookmark_per_source"),
                migrations.AddConstraint(
                    "bookmark", models.UniqueConstraint(fields=("job", "source"), name="one_bookmark_per_source")
                ),
                migrations.RemoveConstraint("run", "one_run_per_slot"),
                migrations.AddConstraint(
                    "run", models.UniqueConstraint(fields=("job", "slot"), name="one_run_per_slot")
                ),
                migrations.RemoveConstraint("run", "one_extra_run_at_a_time"),
                migrations.AddConstraint(
                    "run",
                    models.UniqueConstraint(
                        fields=("job",), condition=Q(slot__isnull=True, state="reading"), name="one_extra_run_at_a_time"
                    ),
                ),
                migrations.RemoveIndex("effect", "effects_by_state"),
                migrations.AddIndex("effect", models.Index(fields=["state", "job"], name="effects_by_state")),
            ],
        ),
        migrations.AddField(
            "job",
            "kind",
            models.CharField(max_length=16, default="brief", help_text="Chooses its policy, and the app that runs it."),
        ),
        migrations.AddField(
            "effect",
            "parent",
            models.ForeignKey(
                "ledger.effect",
                models.PROTECT,
                null=True,
                blank=True,
                related_name="dependents",
                db_index=False,
                help_text="An effect whose remote id this one needs before it can be sent.",
            ),
        ),
        migrations.RunSQL(
            [
                "ALTER TABLE ledger_entry ADD COLUMN extras integer NOT NULL DEFAULT 0 CHECK (extras >= 0)",
                "ALTER TABLE ledger_entry ADD COLUMN counted boolean NOT NULL DEFAULT FALSE",
            ],
            state_operations=[
                migrations.AddField(
                    "entry",
                    "extras",
                    models.PositiveIntegerField(db_default=0, help_text="Extra runs that told it, its own included."),
                ),
                migrations.AddField(
                    "entry",
                    "counted",
                    models.BooleanField(db_default=False, help_text="Skipped, but counted in each run's summary."),
                ),
            ],
        ),
        migrations.AddField(
            "entry",
            "scheduled_at",
            models.DateTimeField(blank=True, help_text="When a scheduled run last took it.", null=True),
        ),
        migrations.AddField(
            "gap", "job", models.ForeignKey("ledger.job", models.PROTECT, null=True, related_name="gaps")
        ),
        migrations.RunPython(give_starts),
        migrations.RunPython(fill_entries),
        migrations.RunPython(give_gaps_their_jobs),
    ]
