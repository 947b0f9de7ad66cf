"""Archives of several members are read whole, or not at all."""

from importlib import import_module

import pytest

from keyfold.errors import KeyfoldError
from keyfold.files.sources import Source
from keyfold.files.streams import COMPRESSIONS, Stream


def read(path, kind, members):
    path.write_bytes(b"".join(members))
    with Stream(Source(str(path), path.stat().st_size, kind)) as stream:
        return stream.read(1 << 20)


@pytest.mark.parametrize("kind", COMPRESSIONS)
def test_every_member_counts(kind, tmp_path):
    compress = import_module(COMPRESSIONS[kind].module).compress
    first, second = compress(b"a,1\n" * 50_000), compress(b"b,2\n")
    assert read(tmp_path / "f", kind, [first, second]) == b"a,1\n" * 50_000 + b"b,2\n"
    for damaged in [second[:-3], b"junk" + second, second[:2] + b"\xff" * 8 + second[10:]]:
        with pytest.raises(KeyfoldError, match="truncated or corrupt"):
            read(tmp_path / "f", kind, [first, damaged])


def test_xz_members_may_be_padded(tmp_path):
    member = import_module("lzma").compress(b"a,1\n")
    assert read(tmp_path / "f", "xz", [member, bytes(4), member, bytes(8)]) == b"a,1\n" * 2


def test_zstd_may_have_a_long_window(tmp_path):
    zstd = import_module(COMPRESSIONS["zstd"].module)
    compressor = zstd.ZstdCompressor(options={zstd.CompressionParameter.window_log: 28})
    members = [compressor.compress(b"a,1\n"), compressor.flush()]
    assert read(tmp_path / "f", "zstd", members) == b"a,1\n"
