"""Why a retry is barred or blocked, and approvals that wait for a plain job's next offer."""

import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("ledger", "0003_any_job"),
        ("reconciliation", "0002_jobs"),
    ]

    operations = [
        migrations.AddField(
            model_name="retryrequest",
            name="trouble",
            field=models.TextField(blank=True, db_default="", help_text="What keeps the approved retry from going."),
        ),
        migrations.AddField(
            model_name="review",
            name="no_retry",
            field=models.TextField(blank=True, db_default="", help_text="Why its effect may not be sent again."),
        ),
        migrations.AlterField(
            model_name="retryrequest",
            name="effect",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="retry_requests", to="ledger.effect"
            ),
        ),
        migrations.AlterField(
            model_name="retryrequest",
            name="expires_at",
            field=models.DateTimeField(blank=True, help_text="Empty once it only waits for the next offer.", null=True),
        ),
        migrations.AlterField(
            model_name="review",
            name="kind",
            field=models.CharField(
                choices=[
                    ("uncertain_effect", "Uncertain"),
                    ("rejected_effect", "Rejected"),
                    ("duplicate_effect", "Duplicate"),
                    ("coverage_gap", "Coverage Gap"),
                ],
                max_length=16,
            ),
        ),
    ]
