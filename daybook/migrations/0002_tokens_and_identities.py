"""Tokens, sign-in identities and what the Slack listener stores."""

import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("daybook", "0001_initial"),
        ("ledger", "0003_any_job"),
        ("reconciliation", "0003_retries"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Envelope",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("key", models.CharField(help_text="The same for each repeat of it.", max_length=64, unique=True)),
                ("body", models.JSONField(blank=True, default=dict, help_text="Emptied once it has been acted on.")),
                ("received_at", models.DateTimeField(db_index=True)),
                (
                    "due_at",
                    models.DateTimeField(
                        blank=True, db_index=True, help_text="Empty once it has been acted on.", null=True
                    ),
                ),
                ("tries", models.PositiveSmallIntegerField(default=0)),
            ],
        ),
        migrations.CreateModel(
            name="Connection",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("node", models.CharField(max_length=64)),
                ("service", models.CharField(max_length=32)),
                (
                    "heard_at",
                    models.DateTimeField(help_text="When it was last connected, or else when its node started."),
                ),
                ("trouble", models.TextField(blank=True, help_text="Why it is not connected now.")),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("node", "service"), name="one_connection_a_node")],
            },
        ),
        migrations.CreateModel(
            name="Token",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "digest",
                    models.CharField(help_text="SHA-256. The token itself is not kept.", max_length=64, unique=True),
                ),
                (
                    "ending",
                    models.CharField(help_text="By which a person tells it from the job's others.", max_length=4),
                ),
                ("created_at", models.DateTimeField()),
                ("used_at", models.DateTimeField(blank=True, help_text="When it last began a run.", null=True)),
                ("revoked_at", models.DateTimeField(blank=True, null=True)),
                (
                    "job",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="tokens", to="ledger.job"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Ballot",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("target", models.TextField(help_text="The person's inbox at the time.")),
                ("created_at", models.DateTimeField()),
                ("address", models.TextField(blank=True)),
                ("remote_id", models.TextField(blank=True)),
                ("shown", models.CharField(blank=True, help_text="A digest of what the message says.", max_length=64)),
                (
                    "due_at",
                    models.DateTimeField(
                        blank=True, db_index=True, help_text="Empty once it shows the outcome.", null=True
                    ),
                ),
                ("tries", models.PositiveSmallIntegerField(default=0)),
                (
                    "request",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="ballots",
                        to="reconciliation.retryrequest",
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("request", "user"), name="one_ballot_per_person")],
            },
        ),
        migrations.CreateModel(
            name="Identity",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("issuer", models.TextField()),
                ("subject", models.TextField()),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="identities",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "identities",
                "constraints": [models.UniqueConstraint(fields=("issuer", "subject"), name="one_account_per_identity")],
            },
        ),
    ]
