from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("briefs", "0002_briefs_as_jobs"),
    ]

    operations = [
        migrations.CreateModel(
            name="SelfService",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("is_on", models.BooleanField(default=False)),
                (
                    "repositories",
                    models.JSONField(blank=True, default=list, help_text="The targets that own briefs may follow."),
                ),
            ],
            options={
                "constraints": [models.CheckConstraint(condition=models.Q(("id", 1)), name="one_self_service")],
            },
        ),
    ]
