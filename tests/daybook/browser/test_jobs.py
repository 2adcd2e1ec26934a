from playwright.sync_api import expect

from tests.daybook.browser.test_reviews import PHONE, press
from tests.daybook.web.situations import Mailer


def test_a_jobs_retry_is_approved_by_a_second_person_and_waits_for_the_next_offer(daybook, visit):
    mailer = Mailer()
    mailer.run(lose=[102], key="invoice/{}/" + "x" * 200, words="<b>no answer</b>")
    ana = visit(daybook.person("ana").user, **PHONE)
    ana.get_by_role("link", name="Uncertain effect").click()
    expect(ana.get_by_role("region", name="Payload")).to_contain_text('"note": "<b>no answer</b>"')
    assert ana.evaluate("document.documentElement.scrollWidth <= innerWidth")
    ana.get_by_text("Retry: send it again").click()
    press(ana, "I looked, and it is not there")
    press(ana, "Ask for a retry")
    expect(ana.get_by_role("heading", name="You asked for a retry")).to_be_visible()

    bo = visit(daybook.person("bo").user, ana.url)
    bo.get_by_text("Approve", exact=True).click()
    press(bo, "I looked too, and it is not there")
    press(bo, "Approve the retry")
    expect(bo.get_by_text("The approval waits for the job’s next offer of this key")).to_be_visible()
    assert mailer.sent == [101, 103]

    mailer.run(key="invoice/{}/" + "x" * 200, words="<b>no answer</b>")
    bo.reload()
    expect(bo.get_by_role("heading", name="Closed by evidence")).to_be_visible()
    assert mailer.sent == [101, 103, 102]
