"""How a key and a value become a line of bytes, and back. The formats are mrjob's."""

import ast
import json
import pickle
from collections.abc import Callable
from json.encoder import encode_basestring_ascii
from typing import Any, ClassVar, Protocol

from keyfold.frozen import frozen

Pair = tuple[Any, Any]


class LineProtocol(Protocol):
    def read(self, line: bytes) -> Pair: ...

    def write(self, key: Any, value: Any) -> bytes: ...


@frozen
class Codec:
    """One value to bytes that hold no tab or line end, and back."""

    dump: Callable[[Any], bytes]
    load: Callable[[bytes], Any]


def dump_json(value: Any) -> bytes:
    # For the two commonest types, `json.dumps` spends most of its time getting ready.
    if type(value) is str:
        return encode_basestring_ascii(value).encode()
    return b"%d" % value if type(value) is int else json.dumps(value).encode()


def _load_json(data: bytes) -> Any:
    if data.isdigit() and data[0] != ord("0"):
        return int(data)
    return json.loads(data.decode())


_JSON = Codec(dump_json, _load_json)
_REPR = Codec(lambda value: repr(value).encode(), lambda data: ast.literal_eval(data.decode()))
_PICKLE = Codec(
    lambda value: pickle.dumps(value).decode("latin-1").encode("unicode_escape"),
    lambda data: pickle.loads(data.decode("unicode_escape").encode("latin-1")),
)


class _KeyAndValue:
    """Both are encoded, with a tab between them."""

    codec: ClassVar[Codec]
    _last_key: tuple[bytes | None, Any] = None, None  # Sorted lines repeat their keys.

    def read(self, line: bytes) -> Pair:
        key, tab, value = line.partition(b"\t")
        if not tab:
            raise ValueError(f"{type(self).__name__} needs a tab between key and value")
        if key != self._last_key[0]:
            self._last_key = key, self.codec.load(key)
        return self._last_key[1], self.codec.load(value)

    def write(self, key: Any, value: Any) -> bytes:
        dump = self.codec.dump
        return dump(key) + b"\t" + dump(value)


class _ValueOnly:
    """The key is dropped, and read as None."""

    codec: ClassVar[Codec]

    def read(self, line: bytes) -> Pair:
        return None, self.codec.load(line)

    def write(self, key: Any, value: Any) -> bytes:
        return self.codec.dump(value)


class JSONProtocol(_KeyAndValue):
    codec = _JSON


class JSONValueProtocol(_ValueOnly):
    codec = _JSON


class ReprProtocol(_KeyAndValue):
    codec = _REPR


class ReprValueProtocol(_ValueOnly):
    codec = _REPR


class PickleProtocol(_KeyAndValue):
    codec = _PICKLE


class PickleValueProtocol(_ValueOnly):
    codec = _PICKLE


class BytesProtocol:
    """A line's first tab parts key from value. Without one, the value is None."""

    def read(self, line: bytes) -> Pair:
        key, tab, value = line.partition(b"\t")
        return key, value if tab else None

    def write(self, key: Any, value: Any) -> bytes:
        return b"\t".join([part for part in (key, value) if part is not None])


class BytesValueProtocol:
    def read(self, line: bytes) -> Pair:
        return None, line

    def write(self, key: Any, value: bytes) -> bytes:
        return value


class TextProtocol:
    """As `BytesProtocol`, for text."""

    def read(self, line: bytes) -> Pair:
        key, tab, value = to_unicode(line).partition("\t")
        return key, value if tab else None

    def write(self, key: Any, value: Any) -> bytes:
        return b"\t".join([part.encode() for part in (key, value) if part is not None])


class TextValueProtocol:
    def read(self, line: bytes) -> Pair:
        return None, to_unicode(line)

    def write(self, key: Any, value: str) -> bytes:
        return value.encode()


RawProtocol = TextProtocol
RawValueProtocol = TextValueProtocol
StandardJSONProtocol = JSONProtocol
StandardJSONValueProtocol = JSONValueProtocol


def to_unicode(s: str | bytes) -> str:
    """Decode UTF-8, or else Latin-1, in which any bytes are valid."""
    if isinstance(s, str):
        return s
    try:
        return s.decode()
    except UnicodeDecodeError:
        return s.decode("latin-1")
