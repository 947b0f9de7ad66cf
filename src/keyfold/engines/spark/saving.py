"""Part files for a folder that only Spark's own writer can reach."""

from collections.abc import Iterator
from typing import Any

from keyfold.engines.spark.calls import Parcel, unpack_rows
from keyfold.engines.spark.cluster import Cluster, SparkRdd
from keyfold.files.hadoop import CODECS
from keyfold.files.output import writing
from keyfold.files.remote import Remote
from keyfold.files.urls import is_url
from keyfold.frozen import frozen
from keyfold.plan.actions import Action, SaveChunks
from keyfold.plan.captured import Captured
from keyfold.plan.steps import Rows

_CODEC_OF = {kind: f"org.apache.hadoop.io.compress.{name}" for name, kind in CODECS.items()}


@frozen
class Encode:
    """Gives the bytes that an action would have written."""

    save: SaveChunks

    def apply(self, index: int, rows: Iterator[Any]) -> Rows:
        return self.save.chunks(rows)


def is_for_sparks_writer(action: Captured[Action]) -> SaveChunks | None:
    if isinstance(save := action.copy(), SaveChunks) and is_url(save.folder):
        with writing(save.folder):
            return save if Remote.locate(save.folder).is_only_in_driver else None
    return None


def save_with_spark(cluster: Cluster, parcels: SparkRdd, save: SaveChunks) -> None:
    lines, codec = cluster.apply(parcels, _without_last_ends), _CODEC_OF.get(save.compression or "")
    cluster.run(lambda: lines.saveAsTextFile(save.folder, codec))


def _without_last_ends(index: int, parcels: Iterator[Parcel]) -> Iterator[str]:
    """Spark ends each row that it writes, and takes only text."""
    for parcel in parcels:
        yield from (chunk.decode().removesuffix("\n") for chunk in unpack_rows(parcel) if chunk)
