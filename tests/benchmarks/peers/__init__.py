"""What Daybook is measured beside: DBOS, and packaged Slack readers, each asked for no more than the case needs."""

import json
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

HERE = Path(__file__).parent
ENVIRONMENTS = HERE.parents[2] / ".cache" / "peers"
READERS_PYTHON = "python3.11"  # the newest that Airbyte's source installs on


@dataclass(frozen=True)
class Peer:
    program: str
    packages: list[str]
    verb: list[str]
    configure: Callable  # gives its config and its catalog
    identify: Callable  # gives a record's channel and timestamp


def _configure_airbyte(token, channels, start, threads, **tuning):
    config = {
        "credentials": {"option_title": "API Token Credentials", "api_token": token},
        "channel_filter": [channel.name for channel in channels],
        "include_private_channels": any(channel.is_private for channel in channels),
        "join_channels": False,
        "start_date": start,
        "lookback_window": 0,
        **tuning,
    }
    # It asks for the thread of every message and gets the message back with it, so one stream is enough.
    stream = {"name": "threads" if threads else "channel_messages", "json_schema": {}}
    selected = {"sync_mode": "full_refresh", "destination_sync_mode": "append"}
    return config, {"streams": [{"stream": stream | {"supported_sync_modes": ["full_refresh"]}, **selected}]}


def _configure_singer(token, channels, start, threads):
    """It has no option for the page size, nor for workers."""
    config = {
        "token": token,
        "start_date": start,
        "lookback_window": 0,
        "date_window_size": 3650,
        "private_channels": "true" if any(channel.is_private for channel in channels) else "false",
        "channels": [channel.id for channel in channels],
    }
    selected = {"schema": {}, "metadata": [{"breadcrumb": [], "metadata": {"selected": True}}]}
    streams = ["messages", "threads"] if threads else ["messages"]
    return config, {"streams": [{"stream": name, "tap_stream_id": name, **selected} for name in streams]}


_AIRBYTE = Peer(
    "airbyte",
    ["airbyte-source-slack==3.0.0", "airbyte-cdk==6.56.8"],
    ["read"],
    _configure_airbyte,
    lambda record: (record["data"]["channel_id"], record["data"]["ts"]),
)
_PEERS = {
    "airbyte": _AIRBYTE,
    # It has two workers by default, and ten at most.
    "airbyte-10": replace(_AIRBYTE, configure=partial(_configure_airbyte, num_workers=10)),
    "singer": Peer(
        "singer",
        ["tap-slack==1.1.2"],
        [],
        _configure_singer,
        # It rounds `ts` to the second, and keeps the exact one as `thread_ts`.
        lambda record: (record["channel_id"], record["thread_ts"]),
    ),
}
PEERS = tuple(_PEERS)


def command(name, *, url, token, channels, since: datetime, threads: bool, folder: Path) -> list[str]:
    """One whole process that prints the channels' messages since then. The first call installs the peer."""
    peer, start = _PEERS[name], f"{since.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"
    argv = [
        str(_python(peer.program, peer.packages, READERS_PYTHON)),
        "-I",
        str(HERE / f"run_{peer.program}.py"),
        url,
        *peer.verb,
    ]
    folder.mkdir(parents=True, exist_ok=True)
    for option, content in zip(("config", "catalog"), peer.configure(token, channels, start, threads), strict=True):
        file = folder.resolve() / f"{name}-{option}.json"
        file.write_text(json.dumps(content))
        argv += [f"--{option}", str(file)]
    return argv


def messages_read(name, stdout: bytes) -> int:
    """Distinct messages, replies included."""
    lines = (json.loads(line) for line in stdout.splitlines() if line.strip())
    return len({_PEERS[name].identify(line["record"]) for line in lines if line["type"] == "RECORD"})


def dbos_python() -> Path:
    """The first call installs it."""
    return _python("dbos", ["dbos==3.9.0"], sys.executable)


def _python(name, packages, base):
    environment = ENVIRONMENTS / name
    python, receipt = environment / "bin" / "python", environment / "installed.json"
    if not receipt.exists() or json.loads(receipt.read_text()) != packages:
        subprocess.run([base, "-m", "venv", "--clear", environment], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", *packages], check=True)
        receipt.write_text(json.dumps(packages))
    return python
