import asyncio
import json
import os
import re
import subprocess

import pytest
from django.db import connection
from mcp import Client, StdioServerParameters

from daybook.jobs import tokens
from daybook.management.base import SHELL
from ledger.models import Attempt, Effect, Run
from reconciliation.models import Review
from tests.daybook.doors.conftest import add_job, states
from tests.daybook.workers import processes

EXAMPLES = processes.ROOT / "examples" / "jobs"
HOST = json.loads((EXAMPLES / "mcp.json").read_text())["mcpServers"]["daybook"]


class Agent:
    """It follows examples/jobs/agent.md to the letter."""

    def __init__(self, client):
        self.client, self.replies = client, []

    async def call(self, tool, **arguments):
        result = await self.client.call_tool(tool, arguments)
        assert not result.is_error, result.content
        return result.structured_content

    async def refusal(self, tool, **arguments):
        result = await self.client.call_tool(tool, arguments)
        assert result.is_error
        return result.content[0].text

    async def day(self, outcomes):
        bookmark = (await self.call("open_source", source="tickets", start=0))["bookmark"]
        for number in range(bookmark + 1, len(outcomes) + 1):
            about, outcome = {"key": f"reply/{number}", "source": "tickets"}, outcomes[number - 1]
            if outcome == "spam":
                await self.call("skip", **about, reason="spam")
            elif (answer := await self.call("begin_effect", **about, payload=number))["act"]:
                self.replies += [number] * (outcome != "not_done")
                await self.call("report_effect", key=about["key"], outcome=outcome, remote_id=number)
            elif answer["state"] == "uncertain" and number in self.replies:
                assert answer["next"].startswith("Do not act.")
                await self.call("found_effect", **about, remote_id=number)
            await self.call("advance", source="tickets", position=number)
        closed = await self.call("close_source", source="tickets", how="whole")
        await self.call("finish_run")
        return closed["cursor"], closed["bookmark"]


def session(env, script):
    async def run():
        async with Client(StdioServerParameters(**HOST, env=env)) as client:
            return await script(Agent(client))

    return asyncio.run(run())


@pytest.fixture
def triage(env):
    return env | {"DAYBOOK_API_TOKEN": tokens.create(add_job("triage"), SHELL)}


def test_an_agent_that_follows_the_example_replies_to_each_ticket_once(triage):
    async def two_days(agent):
        named = set(re.findall(r"`(\w+)`", (EXAMPLES / "agent.md").read_text())) - {"act", "next"}
        assert named <= {tool.name for tool in (await agent.client.list_tools()).tools}
        assert await agent.day(["done", "not_done", "spam", "unknown"]) == (4, 1)
        assert await agent.day(["done", "done", "spam", "done", "done"]) == (5, 5)
        return agent.replies

    assert session(triage, two_days) == [1, 4, 2, 5]
    assert set(Effect.objects.filter(state="confirmed").values_list("evidence", flat=True)) == {"reported"}
    assert (Review.objects.open().count(), Run.objects.count()) == (0, 2)


def test_a_careless_agent_is_told_what_to_do_and_leaves_a_gap_behind(triage):
    async def careless(agent):
        assert "open_source first" in await agent.refusal("begin_effect", key="k", source="tickets")
        assert "Do not act. The key must" in await agent.refusal("begin_effect", key="k" * 501)
        assert "No attempt" in await agent.refusal("report_effect", key="k", outcome="done")
        assert (await agent.call("open_source", source="tickets", start='{"page": 1}'))["bookmark"] == '{"page": 1}'
        both = await asyncio.gather(*(agent.call("begin_effect", key="k", source="tickets") for _ in range(2)))
        assert sorted(answer["act"] for answer in both) == [False, True]
        assert "report_effect for k" in await agent.refusal("advance", source="tickets", position=1)
        assert "close_source for tickets" in await agent.refusal("finish_run")

    session(triage, careless)
    attempt = Attempt.objects.get()
    assert (states(), round((attempt.deadline - attempt.started_at).total_seconds())) == ({"k": "sending"}, 900)
    assert [review.kind for review in Review.objects.open()] == ["coverage_gap"]


def test_with_no_server_the_agent_uses_the_database_and_an_unknown_job_is_refused(daybook, env, settings):
    url = (
        os.environ["DATABASE_URL"]
        and f"{os.environ['DATABASE_URL'].rpartition('/')[0]}/{connection.settings_dict['NAME']}"
    )
    local = processes.environment(settings.DAYBOOK_HOME, PATH=env["PATH"], DATABASE_URL=url)
    assert daybook("apply", EXAMPLES / "jobs.toml").status == 0
    assert session(local, lambda agent: agent.day(["done"])) == (1, 1)
    result = subprocess.run(["daybook", "mcp", "triag"], env=local, input="", capture_output=True, text=True)
    assert (result.returncode, result.stdout, "did you mean triage" in result.stderr) == (1, "", True)
