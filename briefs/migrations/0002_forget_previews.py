from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor


def forget_previews(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    """Those of release 0.1.0 may hold private text, and do not say which. Each was to be kept for ten minutes."""
    apps.get_model("briefs", "Request").objects.using(schema_editor.connection.alias).filter(name="preview").delete()


class Migration(migrations.Migration):
    dependencies = [("briefs", "0001_initial")]
    operations = [migrations.RunPython(forget_previews, migrations.RunPython.noop)]
