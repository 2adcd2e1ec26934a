import pytest
from django.contrib.auth.models import User
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import URLResolver, resolve

from briefs.models import Brief, Edition
from daybook.web import urls
from daybook.workers import page_tasks
from ledger.models import Membership, Team
from reconciliation import decisions
from tests.daybook.web.situations import Mailer
from tests.driver import DAY, HOUR

# These show one form and no rows. The admin's lists are counted in test_admin.py.
WITHOUT_ROWS = {
    "account",
    "brief_choices",
    "connect_slack",
    "my_brief",
    "self_service",
    "openid_connect_login",
    "openid_connect_callback",
    "login",
    "logout",
    "password_change",
    "set_password",
    "first_admin",
    None,
}
FOR_ADMINS = ["/new-brief/", "/schedule/?schedule=0+9+*+*+*&timezone=UTC", "/setup/"]


def page_names(patterns):
    for pattern in patterns:
        yield from page_names(pattern.url_patterns) if isinstance(pattern, URLResolver) else [pattern.name]


def answered(name, brief, user):
    page_tasks.perform(asked := page_tasks.submit(name, brief, user))
    return asked


def grow(daybook, root, user, size):
    """Adds so many briefs, sources, lines, people and reviews of each sort, and returns the pages that show them."""
    slack = daybook.slack
    channels = [slack.add_channel(f"open-{size}-{n}") for n in range(size)]
    shut = [slack.add_channel(f"shut-{size}-{n}", is_member=False) for n in range(2 * size)]
    sources = [{"from": f"slack:{channel.id}", "include": "all"} for channel in channels + shut]
    for channel in channels * size:
        link = slack.permalink(channel, slack.say(channel, "news", ago=HOUR))
        slack.say(channel, "joined", subtype="channel_join", ago=HOUR)
    daybook.apply(*({"slug": f"b{size}-{n}", "sources": sources} for n in range(size)))
    for n in range(size):
        mailer = Mailer(f"j{size}-{n}", schedule="0 2 * * *")
        for newest in range(size):
            mailer.run(103 + 3 * newest, lose=[101], refuse=[102, 105])
            mailer.fail_to_read(f"source-{newest}")
    for team in Team.objects.all():
        Membership.objects.get_or_create(user=user, team=team)
        daybook.person(f"{team}-of-{size}", team=team.slug)
    daybook.run()
    edition, doubt = Edition.objects.latest("pk"), daybook.reviews("uncertain_post")[-1]
    decisions.retry(doubt, root, "not there")
    gaps = daybook.reviews("coverage_gap")
    for review in [*gaps[-size:], daybook.reviews("rejected_effect")[0]]:
        decisions.mark_unrecoverable(review, root, "it is gone")
    in_gaps, brief = [one for one in daybook.reviews("coverage_gap") if one.gap.follow], Brief.objects.latest("pk")
    home = f"/briefs/{brief}/"
    paths = ["/", "/editions/", f"/editions/{edition.pk}/", "/audit/", "/audit/export.csv", "/why/"]
    paths += [home, f"{home}sources/", f"{home}why/?link={link}", f"{home}preview/", f"{home}snoozes/"]
    paths += [f"{home}open/"]
    paths += [f"{home}preview/{answered('preview', brief, user)}/"]
    paths += ["/reviews/", "/reviews/?show=closed", f"/reviews/{doubt.pk}/", f"/reviews/{in_gaps[0].pk}/"]
    paths += ["/reviews/together/?" + "&".join(f"id={review.pk}" for review in in_gaps)]
    job = f"/jobs/{mailer.job}/"
    paths += [job, f"{job}effects/{mailer.job.effects.earliest('pk').pk}/"]
    paths += [f"/reviews/{review.pk}/" for review in mailer.job.reviews.all()[:3]]
    if user.is_superuser:
        paths += [f"{job}bookmarks/{mailer.job.cursors.first().pk}/"]
        paths += [*FOR_ADMINS, f"{home}edit/", f"/setup/{answered('doctor', None, user)}/"]
    return paths


def queries_for(client, path):
    with CaptureQueriesContext(connection) as queries:
        response = client.get(path)
        assert response.status_code == 200, path
        assert response.getvalue()  # a stream makes its queries as it is read
    return len(queries)


@pytest.mark.parametrize("name", ["root", "member"])
def test_no_page_makes_more_queries_for_more_rows(daybook, slack, client, name):
    root, _ = daybook.person("root", "admin"), daybook.person("member")
    client.force_login(user := User.objects.get(username=name))
    slack.on("chat.postMessage", times=None).hang_up()
    few = [queries_for(client, path) for path in grow(daybook, root, user, 1)]
    daybook.wait(DAY)
    many = {path: queries_for(client, path) for path in grow(daybook, root, user, 3)}
    assert not {path: (fewer, many[path]) for fewer, path in zip(few, many, strict=True) if many[path] > fewer}
    if user.is_superuser:
        counted = {resolve(path.partition("?")[0]).url_name for path in many}
        assert counted == set(page_names(urls.urlpatterns)) - WITHOUT_ROWS
