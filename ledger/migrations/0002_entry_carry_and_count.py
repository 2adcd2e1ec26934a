"""Entries say outright that they are counted, and which editions told them."""

from datetime import UTC, datetime

from django.apps.registry import Apps
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor
from django.db.models import F

COUNTED_MARK = datetime(9000, 1, 1, tzinfo=UTC)  # release 0.1.0 stored this as an idle pull request's `look_again`


def fill(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    entries = apps.get_model("ledger", "Entry").objects.using(schema_editor.connection.alias).filter(is_latest=True)
    entries.filter(look_again=COUNTED_MARK).update(counted=True, look_again=None)
    carried = entries.filter(look_again__isnull=False).exclude(state="skipped")
    (carried | entries.filter(snoozed=True)).update(scheduled_at=F("created_at"))


class Migration(migrations.Migration):
    dependencies = [
        ("ledger", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="entry",
            name="counted",
            field=models.BooleanField(db_default=False, help_text="Skipped, but counted in a note of each edition."),
        ),
        migrations.AddField(
            model_name="entry",
            name="extras",
            field=models.PositiveIntegerField(db_default=0, help_text="Extra editions that told it, its own included."),
        ),
        migrations.AddField(
            model_name="entry",
            name="scheduled_at",
            field=models.DateTimeField(blank=True, help_text="When a scheduled edition last took it.", null=True),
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
        migrations.RunPython(fill),
    ]
