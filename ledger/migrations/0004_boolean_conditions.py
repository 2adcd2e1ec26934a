"""Django 6.1 spells a test of a boolean differently on SQLite, which uses a partial index only for the same spelling."""

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("ledger", "0003_any_job")]

    operations = [
        migrations.RemoveConstraint("entry", "one_latest_entry"),
        migrations.AddConstraint(
            "entry",
            models.UniqueConstraint(
                fields=("bookmark", "item"), condition=models.Q(is_latest=True), name="one_latest_entry"
            ),
        ),
        migrations.RemoveIndex("item", "open_items"),
        migrations.AddIndex(
            "item", models.Index(fields=["source"], condition=models.Q(is_open=True), name="open_items")
        ),
    ]
