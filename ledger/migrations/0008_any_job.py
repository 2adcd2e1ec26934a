"""What a job needs in order to read and send for itself."""

from typing import Any

import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


def give_gaps_their_jobs(apps: Any, schema_editor: Any) -> None:
    follows = apps.get_model("ledger", "Follow").objects.filter(pk=models.OuterRef("follow"))
    gaps = apps.get_model("ledger", "Gap").objects.using(schema_editor.connection.alias)
    gaps.update(job=models.Subquery(follows.values("job")))


class Migration(migrations.Migration):
    dependencies = [
        ("ledger", "0007_job_owner"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Block",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(help_text="Chosen by the caller.", max_length=64)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("reading", "Reading"),
                            ("whole", "Whole"),
                            ("behind", "Behind"),
                            ("failed", "Failed"),
                            ("stopped", "Stopped"),
                            ("overtaken", "Overtaken"),
                            ("abandoned", "Abandoned"),
                        ],
                        default="reading",
                        max_length=16,
                    ),
                ),
                ("note", models.TextField(blank=True, help_text="Why it failed or was stopped.")),
                ("start", models.TextField(help_text="The bookmark that it began at.")),
                ("moves", models.BigIntegerField(default=0, help_text="The number of its latest advance.")),
                ("started_at", models.DateTimeField()),
                ("touched_at", models.DateTimeField(help_text="When it was last heard from, to within a minute.")),
            ],
        ),
        migrations.CreateModel(
            name="Cursor",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.TextField()),
                ("position", models.TextField(help_text="The last one reached.")),
            ],
            options={
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="Pin",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("position", models.TextField()),
                (
                    "move",
                    models.BigIntegerField(
                        help_text="Orders the pins: how often the cursor's block had advanced by then."
                    ),
                ),
            ],
        ),
        migrations.RemoveConstraint(
            model_name="effect",
            name="confirmed_needs_evidence",
        ),
        migrations.AddField(
            model_name="attempt",
            name="job",
            field=models.ForeignKey(
                blank=True,
                db_index=False,
                help_text="Set with its name.",
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="ledger.job",
            ),
        ),
        migrations.AddField(
            model_name="attempt",
            name="name",
            field=models.CharField(
                blank=True, db_default="", help_text="Chosen by a job that sends for itself.", max_length=64
            ),
        ),
        migrations.AddField(
            model_name="effect",
            name="digest",
            field=models.CharField(
                blank=True, db_default="", help_text="Of its payload, if it has one.", max_length=32
            ),
        ),
        migrations.AddField(
            model_name="effect",
            name="erased_at",
            field=models.DateTimeField(blank=True, help_text="When its payload was erased.", null=True),
        ),
        migrations.AddField(
            model_name="effect",
            name="idempotent_until",
            field=models.DateTimeField(blank=True, help_text="Until then a retry needs no approval.", null=True),
        ),
        migrations.AddField(
            model_name="effect",
            name="offered_at",
            field=models.DateTimeField(blank=True, help_text="When its payload was stored.", null=True),
        ),
        migrations.AddField(
            model_name="effect",
            name="review_at",
            field=models.DateTimeField(
                blank=True, help_text="When it gets a review, if it is still pending.", null=True
            ),
        ),
        migrations.AddField(
            model_name="gap",
            name="after",
            field=models.TextField(blank=True, db_default="", help_text="The cursor's position where the span begins."),
        ),
        migrations.AddField(
            model_name="gap",
            name="job",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.PROTECT, related_name="gaps", to="ledger.job"
            ),
        ),
        migrations.AddField(
            model_name="gap",
            name="resume_at",
            field=models.TextField(blank=True, db_default="", help_text="The position where a lost span ends."),
        ),
        migrations.AddField(
            model_name="job",
            name="held_since",
            field=models.DateTimeField(
                blank=True,
                help_text="Restored then. It sends nothing without a look until a person releases it.",
                null=True,
            ),
        ),
        migrations.AddField(
            model_name="run",
            name="finished_at",
            field=models.DateTimeField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="run",
            name="name",
            field=models.CharField(
                blank=True, db_default="", help_text="Chosen by a job that starts itself.", max_length=64
            ),
        ),
        migrations.AlterField(
            model_name="effect",
            name="evidence",
            field=models.CharField(
                blank=True,
                choices=[
                    ("response", "Response"),
                    ("read_back", "Read Back"),
                    ("attested", "Attested"),
                    ("reported", "Reported"),
                ],
                max_length=16,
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
                    ("skipped", "Skipped"),
                ],
                default="pending",
                max_length=16,
            ),
        ),
        migrations.AlterField(
            model_name="gap",
            name="follow",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="gaps",
                to="ledger.follow",
            ),
        ),
        migrations.AlterField(
            model_name="job",
            name="next_slot",
            field=models.DateTimeField(blank=True, help_text="The earliest slot that has no run yet.", null=True),
        ),
        migrations.AlterField(
            model_name="job",
            name="schedule",
            field=models.TextField(blank=True),
        ),
        migrations.AlterField(
            model_name="run",
            name="note",
            field=models.TextField(blank=True, help_text="Why it was skipped, or failed."),
        ),
        migrations.AlterField(
            model_name="run",
            name="state",
            field=models.CharField(
                choices=[
                    ("reading", "Reading"),
                    ("done", "Done"),
                    ("missed", "Missed"),
                    ("skipped", "Skipped"),
                    ("running", "Running"),
                    ("failed", "Failed"),
                    ("abandoned", "Abandoned"),
                ],
                default="reading",
                max_length=16,
            ),
        ),
        migrations.AddIndex(
            model_name="attempt",
            index=models.Index(condition=models.Q(("job__isnull", False)), fields=["job", "id"], name="named_attempts"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(condition=models.Q(("state", "running")), fields=["job"], name="open_runs"),
        ),
        migrations.AddConstraint(
            model_name="attempt",
            constraint=models.UniqueConstraint(
                condition=models.Q(("job__isnull", False)), fields=("job", "name"), name="one_attempt_per_name"
            ),
        ),
        migrations.AddConstraint(
            model_name="effect",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("state", "confirmed"), _negated=True),
                    ("evidence__in", ["response", "reported"]),
                    models.Q(("evidence", "read_back"), models.Q(("remote_id", ""), _negated=True)),
                    models.Q(("decided_by__isnull", False), ("evidence", "attested")),
                    _connector="OR",
                ),
                name="confirmed_needs_evidence",
            ),
        ),
        migrations.AddConstraint(
            model_name="run",
            constraint=models.UniqueConstraint(
                condition=models.Q(("name__gt", "")), fields=("job", "name"), name="one_run_per_name"
            ),
        ),
        migrations.AddField(
            model_name="block",
            name="job",
            field=models.ForeignKey(
                db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name="blocks", to="ledger.job"
            ),
        ),
        migrations.AddField(
            model_name="block",
            name="run",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="blocks", to="ledger.run"
            ),
        ),
        migrations.AddField(
            model_name="cursor",
            name="block",
            field=models.ForeignKey(
                blank=True,
                db_index=False,
                help_text="The latest, which alone may move it.",
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="ledger.block",
            ),
        ),
        migrations.AddField(
            model_name="cursor",
            name="job",
            field=models.ForeignKey(
                db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name="cursors", to="ledger.job"
            ),
        ),
        migrations.AddField(
            model_name="block",
            name="cursor",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="blocks", to="ledger.cursor"
            ),
        ),
        migrations.AddField(
            model_name="gap",
            name="cursor",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="gaps",
                to="ledger.cursor",
            ),
        ),
        migrations.AddConstraint(
            model_name="gap",
            constraint=models.UniqueConstraint(
                condition=models.Q(("state", "open"), models.Q(("kind", "lost"), _negated=True)),
                fields=("cursor",),
                name="one_growing_gap_per_cursor",
            ),
        ),
        migrations.AddField(
            model_name="pin",
            name="block",
            field=models.ForeignKey(
                db_index=False,
                help_text="The latest to meet its effect or span.",
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="ledger.block",
            ),
        ),
        migrations.AddField(
            model_name="pin",
            name="cursor",
            field=models.ForeignKey(
                db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name="pins", to="ledger.cursor"
            ),
        ),
        migrations.AddField(
            model_name="pin",
            name="effect",
            field=models.ForeignKey(
                blank=True,
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="pins",
                to="ledger.effect",
            ),
        ),
        migrations.AddField(
            model_name="pin",
            name="gap",
            field=models.ForeignKey(
                blank=True,
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="pins",
                to="ledger.gap",
            ),
        ),
        migrations.AddConstraint(
            model_name="cursor",
            constraint=models.UniqueConstraint(fields=("job", "name"), name="one_cursor_per_name"),
        ),
        migrations.AddIndex(
            model_name="block",
            index=models.Index(condition=models.Q(("state", "reading")), fields=["cursor"], name="open_blocks"),
        ),
        migrations.AddConstraint(
            model_name="block",
            constraint=models.UniqueConstraint(fields=("job", "name"), name="one_block_per_name"),
        ),
        migrations.AddIndex(
            model_name="pin",
            index=models.Index(fields=["cursor", "move"], name="pins_in_order"),
        ),
        migrations.AddConstraint(
            model_name="pin",
            constraint=models.UniqueConstraint(fields=("effect", "cursor"), name="one_pin_per_effect"),
        ),
        migrations.AddConstraint(
            model_name="pin",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("effect__isnull", False), ("gap__isnull", True)),
                    models.Q(("effect__isnull", True), ("gap__isnull", False)),
                    _connector="OR",
                ),
                name="pin_has_one_subject",
            ),
        ),
        migrations.RunPython(give_gaps_their_jobs, migrations.RunPython.noop),
        migrations.AlterField(
            model_name="gap",
            name="job",
            field=models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name="gaps", to="ledger.job"),
        ),
    ]
