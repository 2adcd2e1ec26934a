"""The baseline: what a user would write. slack-sdk, pages of 999, one channel after another, into SQLite."""

import json
import sqlite3
import sys
import time

from slack_sdk import WebClient

url, token, path, *names = sys.argv[1:]
slack, database = WebClient(token, url), sqlite3.connect(path)
database.execute("CREATE TABLE IF NOT EXISTS messages (channel, ts, body, PRIMARY KEY (channel, ts))")
now = time.time()

for channel in slack.conversations_list(limit=999)["channels"]:
    if channel["name"] not in names:
        continue
    window = {"oldest": f"{now - 86400:.6f}", "latest": f"{now:.6f}"}
    for page in slack.conversations_history(channel=channel["id"], limit=999, **window):
        messages = list(page["messages"])
        for parent in page["messages"]:
            if parent.get("reply_count"):
                for replies in slack.conversations_replies(channel=channel["id"], ts=parent["ts"], limit=999):
                    messages += replies["messages"]
        rows = [(channel["id"], message["ts"], json.dumps(message)) for message in messages]
        database.executemany("INSERT OR REPLACE INTO messages VALUES (?, ?, ?)", rows)
    database.commit()
