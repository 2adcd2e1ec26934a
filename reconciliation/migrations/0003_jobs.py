"""Reviews belong to jobs, and their kinds speak of effects. `shown_kind` gives a brief's the words that they had."""

from django.db import migrations, models
from django.db.models import Q


class Migration(migrations.Migration):
    dependencies = [("reconciliation", "0002_blocked_reposts"), ("ledger", "0005_jobs")]

    operations = [
        migrations.RunSQL(
            [
                "ALTER TABLE reconciliation_review RENAME COLUMN brief_id TO job_id",
                "ALTER TABLE reconciliation_review RENAME COLUMN no_repost TO no_retry",
                "ALTER TABLE reconciliation_repostrequest RENAME TO reconciliation_retryrequest",
                "UPDATE reconciliation_review SET kind = replace(kind, '_post', '_effect')",
            ],
            state_operations=[
                migrations.RenameField("review", "brief", "job"),
                migrations.RenameField("review", "no_repost", "no_retry"),
                migrations.RenameModel("RepostRequest", "RetryRequest"),
                migrations.RemoveIndex("review", "open_reviews"),
                migrations.AddIndex(
                    "review", models.Index(fields=["job"], condition=Q(closed_at__isnull=True), name="open_reviews")
                ),
            ],
        ),
        migrations.AlterField(
            model_name="retryrequest",
            name="effect",
            field=models.ForeignKey(on_delete=models.PROTECT, related_name="retry_requests", to="ledger.effect"),
        ),
        migrations.AlterField(
            model_name="retryrequest",
            name="trouble",
            field=models.TextField(blank=True, db_default="", help_text="What keeps the approved retry from going."),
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
        migrations.AlterField(
            model_name="review",
            name="no_retry",
            field=models.TextField(blank=True, db_default="", help_text="Why its effect may not be sent again."),
        ),
    ]
