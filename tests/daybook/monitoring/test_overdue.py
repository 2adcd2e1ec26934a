import json

from briefs.models import Brief
from briefs.pipeline import slots
from daybook.monitoring import metrics
from daybook.workers import housekeeping
from tests.driver import MINUTE


def test_a_run_that_makes_no_edition_alerts_once_and_shows_until_it_ends(daybook, support, webhook, client):
    def is_shown():
        [brief] = json.loads(daybook("status", "--json").output)["briefs"]
        on_page = "Overdue" in client.get("/").content.decode()
        return {brief["schedule"]["overdue"], on_page, b"daybook_overdue_runs 1.0" in metrics.render()}

    daybook.follow_all(support)
    client.force_login(daybook.person("root", "admin").user)
    slots.open_due(Brief.objects.get(), first_at_once=True)
    for minutes, alerts in [(9, 0), (2, 1), (30, 1)]:
        daybook.wait(minutes * MINUTE)
        housekeeping.run()
        assert (len(webhook.heard), is_shown()) == (alerts, {bool(alerts)})
    assert "is overdue" in webhook.texts[0]
    assert "overdue: no edition yet" in daybook("status").output
    daybook.run()
    assert is_shown() == {False}
