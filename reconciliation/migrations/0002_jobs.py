"""Reviews belong to jobs, and their kinds speak of effects. `shown_kind` gives a brief's the words that they had."""

from django.db import migrations, models
from django.db.models import Q


class Migration(migrations.Migration):
    dependencies = [("reconciliation", "0001_initial"), ("ledger", "0002_jobs")]

    operations = [
        migrations.RunSQL(
            [
                "ALTER TABLE reconciliation_review RENAME COLUMN brief_id TO job_id",
                "ALTER TABLE reconciliation_repostrequest RENAME TO reconciliation_retryrequest",
                "UPDATE reconciliation_review SET kind = replace(kind, '_post', '_effect')",
            ],
            state_operations=[
                migrations.RenameField("review", "brief", "job"),
                migrations.RenameModel("RepostRequest", "RetryRequest"),
                migrations.RemoveIndex("review", "open_reviews"),
                migrations.AddIndex(
                    "review", models.Index(fields=["job"], condition=Q(closed_at__isnull=True), name="open_reviews")
                ),
            ],
        ),
    ]
