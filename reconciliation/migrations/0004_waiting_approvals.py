from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("reconciliation", "0003_jobs"),
    ]

    operations = [
        migrations.AlterField(
            model_name="retryrequest",
            name="expires_at",
            field=models.DateTimeField(blank=True, help_text="Empty once it only waits for the next offer.", null=True),
        ),
    ]
