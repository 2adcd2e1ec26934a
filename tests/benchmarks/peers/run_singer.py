"""Singer's Slack tap, pointed at the address in the first argument. It runs in its own environment."""

import sys
from functools import partial

import tap_slack
from tap_slack.streams import SlackStream


def chosen_channels(stream):
    """The tap's own code for its `channels` option crashes. This costs one listing, as leaving it out would."""
    return (channel for channel in stream._all_channels() if channel["id"] in stream.config["channels"])


SlackStream._specified_channels = chosen_channels
tap_slack.WebClient = partial(tap_slack.WebClient, base_url=sys.argv.pop(1))
tap_slack.main()
