"""Start and end the JVM that Spark's driver runs in."""

from __future__ import annotations

import logging
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from keyfold.engines.spark.masters import is_on_this_machine, was_submitted
from keyfold.errors import KeyfoldError
from keyfold.files.urls import redacted

_EXIT_SECONDS = 10
_JAVA_ERROR = re.compile(r"\w\.[\w.$]+(?:Exception|Error): (.+)")


class Jvm:
    def __init__(self, master: str | None, conf: Mapping[str, str]) -> None:
        from pyspark import SparkConf
        from pyspark.java_gateway import launch_gateway

        if not was_submitted():
            _require_java()
        self._folder = Path(tempfile.mkdtemp(prefix="keyfold-"))
        log = self._folder / "log"
        try:
            with open(log, "wb") as file, _environment(self._variables(master)):
                # Standard output is for results. The log is shown to those who set its level.
                target = 2 if "spark.log.level" in conf else file
                settings = SparkConf(loadDefaults=False).setAll(list(conf.items()))
                self.gateway: Any = launch_gateway(settings, {"stdout": target, "stderr": target})
        except BaseException as error:
            said = log.read_text(errors="replace").strip()
            shutil.rmtree(self._folder, ignore_errors=True)
            if not isinstance(error, Exception):
                raise
            lines = (line for line in said.splitlines() if "WARN" not in line)
            reason = first_java_error(said) or next(lines, error)
            raise KeyfoldError(f"Spark did not start: {redacted(str(reason))}") from None
        logging.root.addFilter(_is_not_from_py4j)

    def stop(self) -> None:
        if process := self.gateway.proc:
            self.gateway.shutdown()
            process.stdin.close()  # Its signal to exit.
            try:
                process.wait(_EXIT_SECONDS)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()
        shutil.rmtree(self._folder, ignore_errors=True)
        logging.root.removeFilter(_is_not_from_py4j)

    def _variables(self, master: str | None) -> dict[str, str]:
        """Give what Spark needs to start executors on this machine, and keep them to loopback."""
        if was_submitted() or not master or not is_on_this_machine(master):
            return {}
        from pyspark.find_spark_home import _find_spark_home

        home = Path(_find_spark_home())
        variables = {"SPARK_LOCAL_IP": os.environ.get("SPARK_LOCAL_IP", "127.0.0.1")}
        for library in home.glob("jars/scala-library-*.jar"):
            variables["SPARK_SCALA_VERSION"] = re.findall(r"\d+\.\d+", library.name)[0]
        # A local cluster works in Spark's home, which may be read-only and is never tidied.
        with suppress(OSError):  # Windows may not allow links.
            for entry in home.iterdir():
                if entry.name != "work":
                    (self._folder / entry.name).symlink_to(entry)
            home = self._folder
        return {**variables, "SPARK_HOME": str(home)}


def first_java_error(text: str) -> str | None:
    found = _JAVA_ERROR.search(text)
    return found[1].strip() if found else None


def _is_not_from_py4j(record: logging.LogRecord) -> bool:
    """Py4J logs a traceback for each error that it also raises, even for Ctrl-C."""
    return Path(record.pathname).parent.name != "py4j"


def _require_java() -> None:
    home = os.environ.get("JAVA_HOME")
    if not shutil.which("java", path=os.path.join(home, "bin") if home else None):
        place = f"in JAVA_HOME, {home}" if home else "on the PATH"
        raise KeyfoldError(f"Spark needs Java 17 or later, and there is no java {place}")


@contextmanager
def _environment(variables: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ[name] for name in variables if name in os.environ}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in variables:
            del os.environ[name]
        os.environ.update(before)
