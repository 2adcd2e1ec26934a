"""The stand-in for Slack's Web API."""
