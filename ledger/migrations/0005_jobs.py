"""A brief's row becomes a job's. `briefs.0002` then takes over what only a brief has, and `0006` drops it here.

Tables and columns are renamed in plain SQL, since on SQLite Django would copy each table to rename a foreign key.
"""

from django.db import migrations, models
from django.db.models import Q

OWNED = ("follow", "bookmark", "run", "effect", "event")


class Migration(migrations.Migration):
    dependencies = [
        ("ledger", "0004_successors"),
        ("briefs", "0001_initial"),
        ("reconciliation", "0002_blocked_reposts"),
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
    ]
