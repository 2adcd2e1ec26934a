import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("ledger", "0006_drop_what_briefs_took"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AddField(
            model_name="job",
            name="owner",
            field=models.OneToOneField(
                blank=True,
                help_text="In place of a team, the one person who answers for it.",
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="own_job",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AlterField(
            model_name="job",
            name="team",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="jobs",
                to="ledger.team",
            ),
        ),
        migrations.AddConstraint(
            model_name="job",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("owner", None), ("team__isnull", False)),
                    models.Q(("owner__isnull", False), ("team", None)),
                    _connector="OR",
                ),
                name="a_team_or_an_owner",
            ),
        ),
    ]
