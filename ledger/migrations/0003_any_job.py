"""What plain jobs, own briefs and successors need. It also drops what `briefs.0002` has copied."""

from typing import Any

import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

KEPT = (
    "id, job_id, parent_id, key, target, address, payload, entry_count, state, trouble, evidence, remote_id, link, "
    "confirmed_at, decided_by_id, due_at, tries, looked_at, watch_until"
)


def set_effects_aside(apps: Any, schema_editor: Any) -> None:
    """SQLite copies a table for most changes to it. This one holds every post, and is changed a dozen times."""
    if schema_editor.connection.vendor == "sqlite":
        schema_editor.execute(f"CREATE TABLE effects_aside AS SELECT {KEPT} FROM ledger_effect")
        schema_editor.execute("DELETE FROM ledger_effect")


def put_effects_back(apps: Any, schema_editor: Any) -> None:
    if schema_editor.connection.vendor == "sqlite":
        schema_editor.execute(f"INSERT INTO ledger_effect ({KEPT}) SELECT {KEPT} FROM effects_aside")
        schema_editor.execute("DROP TABLE effects_aside")


class Migration(migrations.Migration):
    dependencies = [
        ("briefs", "0002_briefs_as_jobs"),
        ("ledger", "0002_jobs"),
        ("reconciliation", "0002_jobs"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.RunPython(set_effects_aside),
        migrations.RemoveConstraint(
            model_name="effect",
            name="one_effect_per_part",
        ),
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
        migrations.RemoveField(
            model_name="effect",
            name="edition",
        ),
        migrations.RemoveConstraint(
            model_name="effect",
            name="one_live_effect_per_key",
        ),
        migrations.RemoveConstraint(
            model_name="effect",
            name="confirmed_needs_evidence",
        ),
        migrations.RenameIndex(
            model_name="item",
            new_name="items_by_thread",
            old_name="replies",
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
            model_name="bookmark",
            name="notice",
            field=models.CharField(
                blank=True,
                choices=[("successor", "Successor"), ("archived", "Archived")],
                help_text="What its job must say once.",
                max_length=16,
            ),
        ),
        migrations.AddField(
            model_name="bookmark",
            name="noticed_at",
            field=models.DateTimeField(blank=True, null=True),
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
            model_name="entry",
            name="weight",
            field=models.SmallIntegerField(
                blank=True, help_text="The heavier comes first. Empty is the usual.", null=True
            ),
        ),
        migrations.AddField(
            model_name="follow",
            name="options",
            field=models.JSONField(blank=True, default=dict, help_text="Its further keys, as the job's file has them."),
        ),
        migrations.AddField(
            model_name="follow",
            name="shared_source",
            field=models.ForeignKey(
                blank=True,
                help_text="Once the name has moved to a successor, the source that `share_private` was given for.",
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="ledger.source",
            ),
        ),
        migrations.AddField(
            model_name="gap",
            name="after",
            field=models.TextField(blank=True, db_default="", help_text="The cursor's position where the span begins."),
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
            model_name="job",
            name="owner",
            field=models.OneToOneField(
                blank=True,
                help_text="In place of a team, the one person who answers for it.",
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="own_job",
                to=settings.AUTH_USER_MODEL,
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
        migrations.AddField(
            model_name="source",
            name="ahead_of",
            field=models.DateTimeField(
                blank=True, help_text="The latest crowded slot that it was read for.", null=True
            ),
        ),
        migrations.AddField(
            model_name="source",
            name="ended",
            field=models.CharField(
                blank=True,
                choices=[("archived", "Archived"), ("gone", "Gone")],
                help_text="As the latest read found it.",
                max_length=16,
            ),
        ),
        migrations.AddField(
            model_name="source",
            name="live_until",
            field=models.DateTimeField(blank=True, help_text="Its cursor when it was found to have ended.", null=True),
        ),
        migrations.AddField(
            model_name="throttle",
            name="accepted",
            field=models.PositiveIntegerField(default=0, help_text="Requests since then."),
        ),
        migrations.AddField(
            model_name="throttle",
            name="counted_from",
            field=models.DateTimeField(blank=True, help_text="When the first pause of a series ended.", null=True),
        ),
        migrations.AddField(
            model_name="throttle",
            name="pace",
            field=models.FloatField(
                blank=True, help_text="Requests a minute, once the service has refused again.", null=True
            ),
        ),
        migrations.AddField(
            model_name="throttle",
            name="paid_until",
            field=models.DateTimeField(
                blank=True, help_text="How far the requests so far use up that pace.", null=True
            ),
        ),
        migrations.AlterField(
            model_name="bookmark",
            name="listed",
            field=models.BooleanField(default=True, help_text="Its follow meant it at the latest lookup."),
        ),
        migrations.AlterField(
            model_name="bookmark",
            name="retired",
            field=models.BooleanField(default=False, help_text="Not listed, and nothing more is asked of it."),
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
                    ("skipped", "Skipped"),
                ],
                default="pending",
                max_length=16,
            ),
        ),
        migrations.AlterField(
            model_name="entry",
            name="finding",
            field=models.TextField(help_text="What the job would say of the item. News is a change in this."),
        ),
        migrations.AlterField(
            model_name="entry",
            name="topic",
            field=models.TextField(blank=True, help_text="Entries of a bookmark that share this are told together."),
        ),
        migrations.AlterField(
            model_name="event",
            name="door",
            field=models.CharField(
                choices=[
                    ("worker", "Worker"),
                    ("web", "Web"),
                    ("admin", "Admin"),
                    ("slack", "Slack"),
                    ("shell", "Shell, where a name is taken on trust"),
                ],
                max_length=16,
            ),
        ),
        migrations.AlterField(
            model_name="follow",
            name="start",
            field=models.DateTimeField(help_text="24 hours before it was first saved."),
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
            model_name="gap",
            name="job",
            field=models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name="gaps", to="ledger.job"),
        ),
        migrations.AlterField(
            model_name="item",
            name="thread",
            field=models.TextField(blank=True, help_text="The remote id of the item that this one is filed under."),
        ),
        migrations.AlterField(
            model_name="job",
            name="kind",
            field=models.CharField(
                default="job", help_text="Chooses its policy, and the app that runs it.", max_length=16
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
            model_name="job",
            name="team",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="jobs",
                to="ledger.team",
            ),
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
        migrations.AlterField(
            model_name="source",
            name="is_private",
            field=models.BooleanField(
                default=False, help_text="Not everyone may read it, so its text is shown only where that is allowed."
            ),
        ),
        migrations.AddIndex(
            model_name="attempt",
            index=models.Index(condition=models.Q(("job__isnull", False)), fields=["job", "id"], name="named_attempts"),
        ),
        migrations.AddIndex(
            model_name="effect",
            index=models.Index(
                condition=models.Q(("parent__isnull", False)), fields=["parent"], name="dependent_effects"
            ),
        ),
        migrations.AddIndex(
            model_name="entry",
            index=models.Index(
                condition=models.Q(("counted", True), ("is_latest", True)), fields=["bookmark"], name="counted_entries"
            ),
        ),
        migrations.AddIndex(
            model_name="entry",
            index=models.Index(
                condition=models.Q(("is_latest", True), ("snoozed", True)), fields=["bookmark"], name="snoozed_entries"
            ),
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
                    ("evidence__in", ["response", "reported"]),
                    models.Q(("evidence", "read_back"), models.Q(("remote_id", ""), _negated=True)),
                    models.Q(("decided_by__isnull", False), ("evidence", "attested")),
                    _connector="OR",
                ),
                name="confirmed_needs_evidence",
            ),
        ),
        migrations.AddConstraint(
            model_name="job",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("owner", None), ("team__isnull", False)),
                    models.Q(("owner__isnull", False), ("team", None)),
                    _connector="OR",
                ),
                name="a_team_or_an_owner",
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
        migrations.DeleteModel(
            name="Edition",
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
        migrations.AddIndex(
            model_name="effect",
            index=models.Index(
                condition=models.Q(("erased_at", None), models.Q(("digest", ""), _negated=True)),
                fields=["offered_at"],
                name="stored_payloads",
            ),
        ),
        migrations.RunPython(put_effects_back),
    ]
