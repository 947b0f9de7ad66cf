"""Spark's master URLs and settings, and what can be known about them without a JVM."""

import os
import re
from collections.abc import Iterable
from urllib.parse import urlsplit

from keyfold.errors import KeyfoldError, UsageError
from keyfold.files.urls import redacted

THREADS = re.compile(r"local(?:\[(\*|0*[1-9]\d*)(?:\s*,\s*\d+)?\])?")
_PROCESSES = re.compile(r"local-cluster\[\s*[1-9]\d*\s*,\s*[1-9]\d*\s*,\s*\d+\s*\]")
_ADDRESS = r"(?:[\w.-]+|\[[\da-fA-F:]+\]):\d{1,5}"
_CLUSTER = re.compile(rf"spark://{_ADDRESS}(?:,{_ADDRESS})*|yarn|k8s://\S+")
_CONNECT_SECONDS = 3


def was_submitted() -> bool:
    """Tell whether spark-submit started this process, and so has a JVM waiting for it."""
    return "PYSPARK_GATEWAY_PORT" in os.environ


def is_on_this_machine(master: str) -> bool:
    return bool(THREADS.fullmatch(master) or _PROCESSES.fullmatch(master))


def require_valid(master: str) -> None:
    if master.startswith("spark://") and "@" in master:
        raise UsageError(f"the master {redacted(master)} takes no name or password")
    if not is_on_this_machine(master) and not _CLUSTER.fullmatch(master):
        raise UsageError(
            "the master must be spark://HOST:PORT, yarn, k8s://URL, local[N] or"
            f" local-cluster[EXECUTORS,CORES,MB], not {redacted(master)!r}"
        )


def require_reachable(master: str) -> None:
    """Knock at the master's port, where Spark would go on trying for minutes."""
    import socket

    addresses = master.partition("://")[2]
    if not addresses:
        return
    for address in addresses.split(","):
        url = urlsplit(address if "://" in address else f"//{address}")
        try:
            port = url.port or (80 if url.scheme == "http" else 443)
            socket.create_connection((url.hostname, port), _CONNECT_SECONDS).close()
            return
        except (OSError, ValueError) as error:
            reason = getattr(error, "strerror", None) or error
    raise KeyfoldError(f"cannot reach the Spark master at {redacted(master)}: {reason}")


def parse_conf(settings: Iterable[str]) -> dict[str, str]:
    conf = {}
    for setting in settings:
        key, equals, value = setting.partition("=")
        if not key or not equals:
            raise UsageError(f"--conf takes KEY=VALUE, not {setting!r}")
        conf[key] = value
    return conf
