import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("daybook", "0002_identity"),
        ("ledger", "0008_any_job"),
    ]

    operations = [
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
    ]
