"""Drops what `briefs.0002` has copied, and lets a destination confirm an effect without an id."""

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("ledger", "0005_jobs"), ("briefs", "0002_briefs_as_jobs"), ("reconciliation", "0003_jobs")]

    operations = [
        migrations.RemoveConstraint(
            model_name="effect",
            name="one_live_effect_per_key",
        ),
        migrations.RemoveConstraint(
            model_name="effect",
            name="one_effect_per_part",
        ),
        migrations.RemoveConstraint(
            model_name="effect",
            name="confirmed_needs_evidence",
        ),
        migrations.RemoveField(
            model_name="effect",
            name="edition",
        ),
        migrations.RemoveField(
            model_name="effect",
            name="part",
        ),
        migrations.RemoveField(
            model_name="effect",
            name="rows",
        ),
        migrations.RemoveField(
            model_name="effect",
            name="thread",
        ),
        migrations.RemoveField(
            model_name="job",
            name="address",
        ),
        migrations.RemoveField(
            model_name="job",
            name="destination",
        ),
        migrations.RemoveField(
            model_name="job",
            name="rules",
        ),
        migrations.RemoveField(
            model_name="job",
            name="share_outside",
        ),
        migrations.RemoveField(
            model_name="job",
            name="target",
        ),
        migrations.RemoveField(
            model_name="job",
            name="title",
        ),
        migrations.AlterField(
            model_name="bookmark",
            name="notice",
            field=models.CharField(
                blank=True,
                choices=[("successor", "Successor"), ("archived", "Archived")],
                help_text="What its job must say once.",
                max_length=16,
            ),
        ),
        migrations.AlterField(
            model_name="effect",
            name="key",
            field=models.TextField(
                help_text="Its name in its job. It travels to the destination, where a look finds it."
            ),
        ),
        migrations.AlterField(
            model_name="effect",
            name="state",
            field=models.CharField(
                choices=[
                    ("pending", "Pending"),
                    ("sending", "Sending"),
                    ("confirmed", "Confirmed"),
                    ("uncertain", "Uncertain"),
                    ("rejected", "Rejected"),
                    ("superseded", "Superseded"),
                    ("folded", "Folded"),
                    ("unrecoverable", "Unrecoverable"),
                ],
                default="pending",
                max_length=16,
            ),
        ),
        migrations.AlterField(
            model_name="entry",
            name="counted",
            field=models.BooleanField(db_default=False, help_text="Skipped, but counted in each run's summary."),
        ),
        migrations.AlterField(
            model_name="entry",
            name="extras",
            field=models.PositiveIntegerField(db_default=0, help_text="Extra runs that told it, its own included."),
        ),
        migrations.AlterField(
            model_name="entry",
            name="finding",
            field=models.TextField(help_text="What the job would say of the item. News is a change in this."),
        ),
        migrations.AlterField(
            model_name="entry",
            name="scheduled_at",
            field=models.DateTimeField(blank=True, help_text="When a scheduled run last took it.", null=True),
        ),
        migrations.AlterField(
            model_name="entry",
            name="topic",
            field=models.TextField(blank=True, help_text="Entries of a bookmark that share this are told together."),
        ),
        migrations.AlterField(
            model_name="job",
            name="kind",
            field=models.CharField(
                default="job", help_text="Chooses its policy, and the app that runs it.", max_length=16
            ),
        ),
        migrations.AddIndex(
            model_name="effect",
            index=models.Index(
                condition=models.Q(("parent__isnull", False)), fields=["parent"], name="dependent_effects"
            ),
        ),
        migrations.AddConstraint(
            model_name="effect",
            constraint=models.UniqueConstraint(
                condition=models.Q(("state", "superseded"), _negated=True),
                fields=("job", "key"),
                name="one_live_effect_per_key",
            ),
        ),
        migrations.AddConstraint(
            model_name="effect",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("state", "confirmed"), _negated=True),
                    ("evidence", "response"),
                    models.Q(("evidence", "read_back"), models.Q(("remote_id", ""), _negated=True)),
                    models.Q(("decided_by__isnull", False), ("evidence", "attested")),
                    _connector="OR",
                ),
                name="confirmed_needs_evidence",
            ),
        ),
        migrations.DeleteModel(
            name="Edition",
        ),
    ]
