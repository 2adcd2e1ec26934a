"""People's own briefs, what readers put away, a model's advice, and early looks."""

import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("briefs", "0002_briefs_as_jobs"),
        ("ledger", "0003_any_job"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AddField(
            model_name="brief",
            name="restored_at",
            field=models.DateTimeField(
                blank=True, help_text="Posts up to this restore may be forgotten, and no look can find them.", null=True
            ),
        ),
        migrations.CreateModel(
            name="Dismissal",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "kind",
                    models.CharField(
                        choices=[("done", "Done"), ("snoozed", "Snoozed"), ("not_useful", "Not Useful")], max_length=16
                    ),
                ),
                (
                    "until",
                    models.DateField(blank=True, help_text="The day on which a snooze ends, if it has one.", null=True),
                ),
                ("name", models.TextField(help_text="What posts call that person.")),
                ("at", models.DateTimeField()),
                ("undone_at", models.DateTimeField(blank=True, null=True)),
                ("section", models.CharField(blank=True, max_length=32)),
                (
                    "line",
                    models.BigIntegerField(
                        help_text="The entry id in the line's row. A folded post's entries may be gone."
                    ),
                ),
                ("remote_id", models.TextField(blank=True, help_text="Of the copy of the post whose menu was used.")),
                (
                    "show_at",
                    models.DateTimeField(blank=True, help_text="When to bring that copy up to date.", null=True),
                ),
                (
                    "brief",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="dismissals", to="briefs.brief"
                    ),
                ),
                (
                    "item",
                    models.ForeignKey(
                        help_text="The one that led the line.",
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="dismissals",
                        to="ledger.item",
                    ),
                ),
                (
                    "post",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="dismissals",
                        to="briefs.post",
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="EarlyLook",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("slot", models.DateTimeField()),
                ("due_at", models.DateTimeField(blank=True, help_text="When to make it, until it is made.", null=True)),
                ("address", models.TextField(blank=True)),
                (
                    "stamp",
                    models.TextField(
                        blank=True, help_text="Set if it found nothing new. A restore makes it out of date."
                    ),
                ),
                (
                    "is_vouched_for",
                    models.BooleanField(default=False, help_text="A few looks at the slot found nothing new either."),
                ),
                (
                    "brief",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="briefs.brief"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="HidingEntry",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "dismissal",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="briefs.dismissal"
                    ),
                ),
                (
                    "entry",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.DO_NOTHING, related_name="+", to="ledger.entry"
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "hiding entries",
            },
        ),
        migrations.AddField(
            model_name="dismissal",
            name="entries",
            field=models.ManyToManyField(related_name="dismissals", through="briefs.HidingEntry", to="ledger.entry"),
        ),
        migrations.CreateModel(
            name="SelfService",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("is_on", models.BooleanField(default=False)),
                (
                    "repositories",
                    models.JSONField(blank=True, default=list, help_text="The targets that own briefs may follow."),
                ),
            ],
            options={
                "constraints": [models.CheckConstraint(condition=models.Q(("id", 1)), name="one_self_service")],
            },
        ),
        migrations.CreateModel(
            name="Advice",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("topic", models.TextField()),
                (
                    "digest",
                    models.CharField(
                        help_text="Of the conversation, the guidance and the model's name.", max_length=32
                    ),
                ),
                ("at", models.DateTimeField()),
                ("line", models.BooleanField(help_text="Empty if the model passed over it.", null=True)),
                ("urgency", models.CharField(blank=True, max_length=8)),
                ("summary", models.TextField(blank=True)),
                ("why", models.TextField(blank=True)),
                (
                    "brief",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="advice",
                        to="briefs.brief",
                    ),
                ),
                (
                    "items",
                    models.ManyToManyField(
                        help_text="It is erased with the text of any of these.", related_name="+", to="ledger.item"
                    ),
                ),
                (
                    "source",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="ledger.source",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "advice",
                "constraints": [
                    models.UniqueConstraint(fields=("brief", "source", "topic"), name="one_advice_per_topic")
                ],
            },
        ),
        migrations.CreateModel(
            name="Consultation",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("run_started_at", models.DateTimeField()),
                ("model", models.TextField()),
                (
                    "expires_at",
                    models.DateTimeField(
                        blank=True, help_text="Until then, a worker is waiting for the model.", null=True
                    ),
                ),
                ("calls", models.PositiveIntegerField(default=0)),
                ("answered", models.PositiveIntegerField(default=0, help_text="Conversations.")),
                ("tokens_in", models.PositiveIntegerField(default=0)),
                ("tokens_out", models.PositiveIntegerField(default=0)),
                ("trouble", models.TextField(blank=True)),
                (
                    "run",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="consultations",
                        to="ledger.run",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("run", "run_started_at"), name="one_consultation_a_run")
                ],
            },
        ),
        migrations.AddIndex(
            model_name="dismissal",
            index=models.Index(
                condition=models.Q(("show_at__isnull", False)), fields=["show_at"], name="dismissals_to_show"
            ),
        ),
        migrations.AddConstraint(
            model_name="dismissal",
            constraint=models.UniqueConstraint(
                condition=models.Q(("undone_at", None)), fields=("post", "line"), name="one_dismissal_a_line"
            ),
        ),
    ]
