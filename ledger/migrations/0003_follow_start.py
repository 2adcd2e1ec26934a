"""Release 0.1.0 gave a follow its start only at its first run. Those that had none yet get the one that is owed."""

from datetime import datetime, timedelta
from typing import Any

from django.db import migrations, models

FIRST_LOOKBACK = timedelta(hours=24)


def saved_at(apps: Any, alias: str, brief: Any) -> datetime:
    """The earliest that a follow with no start can have been saved: every run started all that it found."""
    runs = apps.get_model("ledger", "Run").objects.using(alias).filter(brief=brief)
    born: datetime = brief.created_at
    if not (last_run := runs.aggregate(at=models.Max("created_at"))["at"]):
        return born
    events = apps.get_model("ledger", "Event").objects.using(alias).filter(brief=brief, action="edited").order_by("at")
    edits = [at for at, detail in events.values_list("at", "detail") if "sources" in detail.get("changed", [])]
    return next((at for at in edits if at >= last_run), edits[-1] if edits else born)


def give_starts(apps: Any, schema_editor: Any) -> None:
    alias = schema_editor.connection.alias
    unstarted = apps.get_model("ledger", "Follow").objects.using(alias).filter(start=None)
    for brief in apps.get_model("ledger", "Brief").objects.using(alias).filter(pk__in=unstarted.values("brief")):
        unstarted.filter(brief=brief).update(start=saved_at(apps, alias, brief) - FIRST_LOOKBACK)


class Migration(migrations.Migration):
    dependencies = [("ledger", "0002_entry_carry_and_count")]

    operations = [
        migrations.RunPython(give_starts, migrations.RunPython.noop),
        migrations.AlterField(
            model_name="follow",
            name="start",
            field=models.DateTimeField(help_text="24 hours before it was first saved."),
        ),
    ]
