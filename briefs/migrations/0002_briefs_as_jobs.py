"""Briefs take over their own columns, editions and posts from the ledger, and leave the workers' tables to `daybook`.

Stored previews are dropped: they may hold private text, and each was to be kept for only ten minutes.
"""

from typing import Any

import django.db.models.deletion
from django.conf import settings
from django.core.management.color import no_style
from django.db import migrations, models

BRIEF = "title, destination, target, address, share_outside, rules"
EDITION = "id, brief_id, run_id, created_at, state, rules, coverage, bookmarks_after, is_foreign"
POST_OF = (
    "SELECT post.id FROM ledger_effect post WHERE post.edition_id = ledger_effect.edition_id AND post.part = 'post'"
)
COPY = [
    f"INSERT INTO briefs_brief (job_ptr_id, {BRIEF}) SELECT id, {BRIEF} FROM ledger_job",
    f"INSERT INTO briefs_edition ({EDITION}) SELECT {EDITION} FROM ledger_edition",
    'INSERT INTO briefs_post (effect_ptr_id, edition_id, part, "rows") SELECT id, edition_id, part, "rows" FROM ledger_effect',
    f"UPDATE ledger_effect SET parent_id = ({POST_OF}) WHERE part = 'reply'",
]


def count_on(apps: Any, schema_editor: Any) -> None:
    """Editions keep their ids, which are in addresses and audit events. New ones are numbered after them."""
    for statement in schema_editor.connection.ops.sequence_reset_sql(no_style(), [apps.get_model("briefs", "Edition")]):
        schema_editor.execute(statement, None)


class Migration(migrations.Migration):
    dependencies = [
        ("briefs", "0001_initial"),
        ("ledger", "0002_jobs"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Brief",
            fields=[
                (
                    "job_ptr",
                    models.OneToOneField(
                        auto_created=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        parent_link=True,
                        primary_key=True,
                        serialize=False,
                        to="ledger.job",
                    ),
                ),
                ("title", models.TextField()),
                ("destination", models.TextField(help_text="As it was typed.")),
                ("target", models.TextField(help_text="The destination in its one canonical spelling.")),
                ("address", models.TextField(blank=True, help_text="What the target resolved to, once it has.")),
                ("share_outside", models.BooleanField(default=False)),
                ("rules", models.JSONField(blank=True, default=dict)),
            ],
        ),
        migrations.CreateModel(
            name="Edition",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("created_at", models.DateTimeField(db_index=True)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("pending", "Pending"),
                            ("sending", "Sending"),
                            ("confirmed", "Confirmed"),
                            ("quiet", "Quiet"),
                            ("uncertain", "Uncertain"),
                            ("rejected", "Rejected"),
                            ("superseded", "Superseded"),
                            ("folded", "Folded"),
                            ("unrecoverable", "Unrecoverable"),
                        ],
                        max_length=16,
                    ),
                ),
                ("rules", models.JSONField(blank=True, default=dict)),
                (
                    "coverage",
                    models.JSONField(blank=True, default=list, help_text="Per source: the span and changes judged."),
                ),
                (
                    "bookmarks_after",
                    models.JSONField(blank=True, default=dict, help_text="By bookmark id, once settled."),
                ),
                (
                    "is_foreign",
                    models.BooleanField(default=False, help_text="Found at the destination, unknown to the ledger."),
                ),
                (
                    "brief",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="editions", to="briefs.brief"
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="editions", to="ledger.run"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Fault",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "step",
                    models.CharField(
                        choices=[
                            ("slot", "Opening its slot"),
                            ("run", "Making its edition"),
                            ("delivery", "Delivering a post"),
                            ("gap", "Covering a gap"),
                        ],
                        max_length=16,
                    ),
                ),
                ("cause", models.TextField()),
                (
                    "job",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="faults",
                        to="ledger.job",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Inbox",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("target", models.TextField(help_text="As a brief's destination is spelt.", unique=True)),
                (
                    "user",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE, related_name="inbox", to=settings.AUTH_USER_MODEL
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "inboxes",
            },
        ),
        migrations.CreateModel(
            name="Listing",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.TextField(unique=True)),
                ("started_at", models.DateTimeField()),
                ("cursor", models.TextField()),
                ("rows", models.JSONField(default=list)),
            ],
        ),
        migrations.CreateModel(
            name="Post",
            fields=[
                (
                    "effect_ptr",
                    models.OneToOneField(
                        auto_created=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        parent_link=True,
                        primary_key=True,
                        serialize=False,
                        to="ledger.effect",
                    ),
                ),
                ("part", models.CharField(choices=[("post", "Post"), ("reply", "Reply")], max_length=8)),
                ("rows", models.JSONField(default=list, help_text="The payload's text, in no service's markup.")),
                (
                    "edition",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="posts",
                        to="briefs.edition",
                    ),
                ),
            ],
        ),
        migrations.DeleteModel(
            name="Node",
        ),
        migrations.DeleteModel(
            name="Request",
        ),
        migrations.AddIndex(
            model_name="edition",
            index=models.Index(fields=["state", "brief"], name="edition_states"),
        ),
        migrations.AddIndex(
            model_name="edition",
            index=models.Index(fields=["brief", "id"], name="edition_order"),
        ),
        migrations.AddConstraint(
            model_name="edition",
            constraint=models.UniqueConstraint(
                condition=models.Q(("state", "superseded"), _negated=True),
                fields=("run",),
                name="one_live_edition_a_run",
            ),
        ),
        migrations.AddConstraint(
            model_name="fault",
            constraint=models.UniqueConstraint(fields=("job", "step"), name="one_fault_per_step"),
        ),
        migrations.AddConstraint(
            model_name="post",
            constraint=models.UniqueConstraint(fields=("edition", "part"), name="one_post_per_part"),
        ),
        migrations.RunSQL(
            ["ALTER TABLE briefs_chore RENAME TO daybook_periodictask"],
            state_operations=[migrations.DeleteModel("Chore")],
        ),
        migrations.RunSQL([*COPY]),
        migrations.RunPython(count_on),
    ]
