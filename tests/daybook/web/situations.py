"""States for pages to show, made by running the job against the sandbox."""

from tests.driver import HOUR


def uncertain_post(daybook, channel, *, applied=False, **options):
    """The first edition's answer is lost. A post that was `applied` stays out of history for two hours."""
    daybook.slack.say(channel, "the news <script>alert(1)</script>", ago=HOUR)
    daybook.follow_all(channel, **options)
    daybook.slack.history_lag = 2 * HOUR
    fault = daybook.slack.on("chat.postMessage").hang_up()
    if applied:
        fault.apply()
    daybook.run()
    daybook.slack.history_lag = 1e-6  # for new messages; zero would reveal the hidden one too
    [review] = daybook.reviews("uncertain_post")
    return review


def gaps(daybook, *channels):
    """Read on Monday, unreadable on Tuesday."""
    daybook.follow_all(*channels)
    daybook.run()
    for channel in channels:
        channel.is_member = False
    daybook.run_tomorrow()
    return daybook.reviews("coverage_gap")
