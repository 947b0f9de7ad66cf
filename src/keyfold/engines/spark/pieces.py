"""The map side of a table command: an executor folds one piece of a file, from start to end."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from keyfold.engines.local.block_folder import BlockFolder
from keyfold.engines.local.chain import Ending, Link
from keyfold.engines.local.tuner import Tuner
from keyfold.expr.fold import Fold
from keyfold.files.blocks import Block, Split, read_blocks
from keyfold.files.sources import Source
from keyfold.frozen import frozen
from keyfold.plan.fold import Partial

_KERNELS_KEPT = 16


@frozen
class Piece:
    scan: int
    split: Split
    fold: Fold

    @property
    def is_last(self) -> bool:
        return self.split.stop is None


@dataclass
class PieceReport:
    """What became of a piece, if it did start outside quotes. To a chain, it is one block."""

    link: Link = field(default_factory=lambda: Link(0, Ending.CLEAN))
    declined: int = 0
    why_not_compiled: str | None = None


@frozen
class PieceFolder:
    memory: int
    skip_bad: bool
    keep_rejects: bool

    def fold(self, piece: Piece, position: int, emit: Callable[[Partial], None]) -> PieceReport:
        source, report = piece.split.source, PieceReport()
        folder, tuner = BlockFolder(self.memory, self.skip_bad, emit), _tuner_for(piece.fold)
        whole, declined_before = report.link, tuner.declined
        for block in _blocks(piece):
            link = folder.fold(block, tuner, position, source.name)
            if link.first_bad and not whole.first_bad:
                whole.first_bad = whole.lines + link.first_bad[0], link.first_bad[1]
            whole.bad += link.bad if self.keep_rejects else [b""] * len(link.bad)
            whole.lines += link.lines
            is_cut_short = link.ending is Ending.UNCLOSED_QUOTE and not piece.is_last
            whole.ending = Ending.INSIDE_QUOTES if is_cut_short else link.ending
            if whole.first_bad and not self.skip_bad:
                return report
        folder.flush()
        report.declined = tuner.declined - declined_before
        report.why_not_compiled = None if tuner.kernel else tuner.why_not
        return report

    def true_stop(self, piece: Piece) -> int | None:
        """Find where the last whole record ends, in a piece that starts with one."""
        stop = piece.split.stop
        for block in _blocks(piece):
            if block.is_last:
                stop = block.offset + piece.fold.framing.complete(block.tobytes())
        return stop


def cut_into_pieces(scan: int, source: Source, fold: Fold, starts: Sequence[int]) -> list[Piece]:
    bounds = zip([source.skip, *starts[1:]], [*starts[1:], None], strict=True)
    return [Piece(scan, Split(source, start, stop), fold) for start, stop in bounds]


def _blocks(piece: Piece) -> Iterator[Block]:
    cut = functools.partial(_tuner_for(piece.fold).cut, piece.split.source.name)
    return read_blocks(piece.split, piece.fold.framing.boundary, cut=cut)


@functools.lru_cache(_KERNELS_KEPT)
def _tuner_for(fold: Fold) -> Tuner:
    """Spark keeps its Python processes, so each compiles a fold once for all its tasks."""
    return Tuner(fold, 0, lambda: None)
