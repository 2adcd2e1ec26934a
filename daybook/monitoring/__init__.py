"""Telling people and monitors how Daybook is doing: alerts, heartbeats, health and metrics."""
