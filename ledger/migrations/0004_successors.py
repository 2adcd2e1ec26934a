import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("ledger", "0003_follow_start"),
    ]

    operations = [
        migrations.AddField(
            model_name="bookmark",
            name="notice",
            field=models.CharField(
                blank=True,
                choices=[("successor", "Successor"), ("archived", "Archived")],
                help_text="What an edition must say once.",
                max_length=16,
            ),
        ),
        migrations.AddField(
            model_name="bookmark",
            name="noticed_at",
            field=models.DateTimeField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="follow",
            name="shared_source",
            field=models.ForeignKey(
                blank=True,
                help_text="Once the name has moved to a successor, the source that `share_private` was given for.",
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="ledger.source",
            ),
        ),
        migrations.AddField(
            model_name="source",
            name="ended",
            field=models.CharField(
                blank=True,
                choices=[("archived", "Archived"), ("gone", "Gone")],
                help_text="As the latest read found it.",
                max_length=16,
            ),
        ),
        migrations.AddField(
            model_name="source",
            name="live_until",
            field=models.DateTimeField(blank=True, help_text="Its cursor when it was found to have ended.", null=True),
        ),
        migrations.AlterField(
            model_name="bookmark",
            name="listed",
            field=models.BooleanField(default=True, help_text="Its follow meant it at the latest lookup."),
        ),
        migrations.AlterField(
            model_name="bookmark",
            name="retired",
            field=models.BooleanField(default=False, help_text="Not listed, and nothing more is asked of it."),
        ),
    ]
