"""Hadoop's settings. Each is honoured, or cannot change a result, or is refused."""

import os
import re
from collections.abc import Mapping
from typing import Any

from keyfold.errors import UsageError
from keyfold.files.hadoop import CODECS
from keyfold.frozen import frozen

REDUCERS = "mapreduce.job.reduces"
_MAPPERS = "mapreduce.job.maps"
_COMPRESS = "mapreduce.output.fileoutputformat.compress"
_CODEC = f"{_COMPRESS}.codec"
_KEY_FIELDS = "stream.num.map.output.key.fields"
_PARTITION_FIELDS = "mapreduce.partition.keypartitioner.options"
FIELD_PARTITIONER = "org.apache.hadoop.mapred.lib.KeyFieldBasedPartitioner"

_OLD_NAMES = {
    REDUCERS: "mapred.reduce.tasks",
    _MAPPERS: "mapred.map.tasks",
    _COMPRESS: "mapred.output.compress",
    _CODEC: "mapred.output.compression.codec",
    _PARTITION_FIELDS: "mapred.text.key.partitioner.options",
    "mapreduce.job.id": "mapred.job.id",
    "mapreduce.job.name": "mapred.job.name",
    "mapreduce.job.local.dir": "job.local.dir",
    "mapreduce.task.id": "mapred.tip.id",
    "mapreduce.task.attempt.id": "mapred.task.id",
    "mapreduce.task.ismap": "mapred.task.is.map",
    "mapreduce.task.partition": "mapred.task.partition",
    "mapreduce.map.input.file": "map.input.file",
    "mapreduce.map.input.start": "map.input.start",
    "mapreduce.map.input.length": "map.input.length",
}
_NEW_NAMES = {old: new for new, old in _OLD_NAMES.items()}

_HADOOPS_OWN = re.compile(
    r"(mapred|mapreduce|stream|map|reduce|textinputformat|key\.value|num\.key|partition"
    r"|total\.order|xmlinput|fixedlengthinputformat)\."
)
# Resources, scheduling, labels, and how the bytes between tasks are stored.
_ONLY_TUNING = re.compile(
    r"memory|java\.opts|vcores|ulimit|timeout|speculative|max\.?attempts|slowstart|jvm|ubertask"
    r"|job\.(name|tags|priority|queue)|log\.level|counters|io\.sort|\.shuffle\.|\.merge\."
    r"|split\.(min|max)size|(min|max)\.split\.size|map\.output\.compress|compress\.map\.output"
    r"|compress(ion)?\.type|framework\.name"
)
_DEFAULTS = {
    _KEY_FIELDS: "1",
    "stream.map.output.field.separator": "\t",
    "stream.reduce.output.field.separator": "\t",
    "mapreduce.map.output.key.field.separator": "\t",
    "map.output.key.field.separator": "\t",
    "mapreduce.output.textoutputformat.separator": "\t",
    "mapred.textoutputformat.separator": "\t",
}
_OF_SORT_VALUES = {_KEY_FIELDS: "2", _PARTITION_FIELDS: "-k1,1"}


@frozen
class StepSettings:
    jobconf: dict[str, str]
    mappers: int | None
    reducers: int
    compression: str | None


def settle(*layers: Mapping[str, Any] | None, sorts_values: bool) -> StepSettings:
    """Read one step's settings. Later layers win, and None in one of them clears a setting."""
    given = {_NEW_NAMES.get(k, k): v for layer in layers for k, v in (layer or {}).items()}
    jobconf = {name: _spell(value) for name, value in given.items() if value is not None}
    harmless = _DEFAULTS | (_OF_SORT_VALUES if sorts_values else {})
    for name, value in jobconf.items():
        is_known = name in (REDUCERS, _MAPPERS, _COMPRESS, _CODEC) or harmless.get(name) == value
        if _HADOOPS_OWN.match(name) and not is_known and not _ONLY_TUNING.search(name):
            raise UsageError(  # Without the value, which may be a password.
                f"the jobconf setting {name} could change the result, and keyfold does not"
                " follow it. Keys are the text before the first tab, sorted as bytes;"
                " SORT_VALUES sorts each key's values too"
            )
    reducers = _count(jobconf, REDUCERS)
    return StepSettings(
        jobconf,
        _count(jobconf, _MAPPERS),
        1 if reducers is None else reducers,
        _compression(jobconf),
    )


def as_environment(jobconf: Mapping[str, object]) -> dict[str, str]:
    """Spell settings as Hadoop Streaming shows them to a task, under their old names too."""
    return {
        spelling.replace(".", "_"): _spell(value)
        for name, value in jobconf.items()
        for spelling in _spellings(name)
    }


def jobconf_from_env(variable: str, default: Any = None) -> Any:
    """Read a setting in a task, such as `mapreduce.map.input.file`."""
    names = (name.replace(".", "_") for name in _spellings(variable))
    return next((os.environ[name] for name in names if name in os.environ), default)


def jobconf_from_dict(jobconf: Mapping[str, Any], name: str, default: Any = None) -> Any:
    return next((jobconf[name] for name in _spellings(name) if name in jobconf), default)


def _spellings(name: str) -> tuple[str, ...]:
    other = _OLD_NAMES.get(name) or _NEW_NAMES.get(name)
    return (name, other) if other else (name,)


def _spell(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def _count(jobconf: Mapping[str, str], name: str) -> int | None:
    if name in jobconf and not jobconf[name].isdecimal():
        raise UsageError(f"{name} must be a whole number, not {jobconf[name]!r}")
    return int(jobconf[name]) if name in jobconf else None


def _compression(jobconf: Mapping[str, str]) -> str | None:
    if jobconf.get(_COMPRESS, "").lower() != "true":
        return None
    if (codec := jobconf.get(_CODEC, "").rpartition(".")[2]) not in CODECS:
        raise UsageError(f"with {_COMPRESS}, {_CODEC} must name one of {', '.join(CODECS)}")
    return CODECS[codec]
