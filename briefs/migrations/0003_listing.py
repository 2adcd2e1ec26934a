from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("briefs", "0002_forget_previews"),
    ]

    operations = [
        migrations.CreateModel(
            name="Listing",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.TextField(unique=True)),
                ("started_at", models.DateTimeField()),
                ("cursor", models.TextField()),
                ("rows", models.JSONField(default=list)),
            ],
        ),
    ]
