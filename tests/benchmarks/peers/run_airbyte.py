"""Airbyte's Slack source, pointed at the address in the first argument. It runs in its own environment."""

import os
import sys

# The only telemetry in the environment is that of LangChain, which the kit depends on.
os.environ.update(LANGCHAIN_TRACING_V2="false", LANGSMITH_TRACING="false")

from airbyte_cdk import YamlDeclarativeSource
from source_slack.components.join_channels import JoinChannelsStream
from source_slack.run import run

url, parse = sys.argv.pop(1), YamlDeclarativeSource._parse
YamlDeclarativeSource._parse = staticmethod(lambda manifest: parse(manifest.replace("https://slack.com/api/", url)))
JoinChannelsStream.url_base = url
run()
