from daybook.monitoring import metrics
from daybook.workers import housekeeping
from ledger.models import MACHINE
from reconciliation import decisions, holds
from tests.daybook.web.situations import Mailer
from tests.driver import HOUR, MINUTE


def test_a_jobs_review_and_its_request_alert_in_its_own_words_and_ping_nobody(daybook, webhook):
    Mailer().run(lose=[102], words="<!channel> @here " + "long " * 300)
    decisions.retry(daybook.reviews()[0], daybook.person("ana"), "not there")
    daybook.wait(6 * MINUTE)
    daybook.run()
    review, request = webhook.texts
    assert ("invoices: Uncertain effect" in review, "approval of a retry" in request) == (True, True)
    assert ("<!channel>" in review, "@here" in review, len(review) < 500) == (False, False, True)


def test_a_missed_slot_alerts_once_and_links_to_the_job(daybook, webhook):
    Mailer(schedule="0 10 * * *")
    for _ in range(3):
        daybook.wait(HOUR)
        housekeeping.run()
    [(_, alert)] = webhook.heard
    assert "2027-06-07 10:00 UTC was missed. No run began" in alert["text"]
    assert alert["url"] == "https://daybook.example.com/jobs/invoices/"


def test_a_stopped_or_held_job_alerts_at_once_and_shows_in_the_metrics(daybook, webhook):
    Mailer().run(105, lose=range(200))
    housekeeping.run()
    holds.hold_all(MACHINE)
    housekeeping.run()
    stopped, held = webhook.texts
    assert ("sending has stopped" in stopped, "held since a restore" in held) == (True, True)
    assert {
        'daybook_job_stopped{slug="invoices"} 1.0',
        'daybook_job_unsettled_effects{slug="invoices",state="pending"} 2.0',
        'daybook_open_reviews{brief="invoices",kind="uncertain_effect"} 3.0',
    } <= set(metrics.render().decode().splitlines())
