from briefs.connectors.slack.manifest import create_app_url
from briefs.models import Brief
from ledger.models import Event, Source


def failures(result):
    return [line for line in result.output.splitlines() if line.startswith("  FAIL")]


def test_with_no_briefs_it_checks_slack_and_gives_the_link_to_the_app(daybook):
    result = daybook("doctor")
    assert result.status == 0
    assert "Slack token" in result.output
    assert create_app_url() in result.output
    assert "GitHub" not in result.output


def test_a_token_that_no_brief_uses_yet_is_tried(daybook, github):
    github.dead_token = True
    [line] = failures(daybook("doctor"))
    assert "GitHub does not accept the token" in line


def test_it_names_each_fault_and_changes_nothing(daybook, slack, github, support):
    slack.add_channel("deploys", is_member=False), slack.add_channel("secret", is_private=True)
    github.add_repository("acme/api")
    daybook.destination.is_ext_shared = True
    daybook.apply(sources=["slack:#support", "slack:#deploys", "slack:#secret", "github:acme/*", "github:acme/gone"])
    result = daybook("doctor")
    assert (result.status, len(failures(result))) == (1, 4)
    for subject, advice in [("#deploys", "/invite"), ("#secret", "share_private"), ("#daily", "share_outside")]:
        assert any(subject in line and advice in line for line in failures(result))
    assert any("acme/gone" in line for line in failures(result))
    assert (slack.posts, Source.objects.count(), Event.objects.count(), Brief.objects.get().address) == ([], 0, 1, "")


def test_a_renamed_channel_that_a_brief_already_reads_is_well(daybook, support):
    daybook.apply(sources=["slack:#support"])
    daybook.run()
    support.name = "help"
    assert daybook("doctor").status == 0


def test_a_dead_token_is_one_line_for_all_sources(daybook, slack, settings):
    daybook.follow_all(*(slack.add_channel(f"room-{n}") for n in range(5)))
    settings.SLACK_BOT_TOKEN = "xoxb-revoked"
    result = daybook("doctor")
    assert len(failures(result)) == 3  # the service, the sources and the destination
    assert "xoxb-revoked" not in result.output
