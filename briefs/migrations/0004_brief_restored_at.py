from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("briefs", "0003_self_service")]

    operations = [
        migrations.AddField(
            model_name="brief",
            name="restored_at",
            field=models.DateTimeField(
                blank=True, help_text="Posts up to this restore may be forgotten, and no look can find them.", null=True
            ),
        ),
    ]
