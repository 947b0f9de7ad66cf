"""Reading from web servers, with and without ranges."""

import base64
import gzip
import re
import threading
import traceback
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

import keyfold
from keyfold.files import blocks
from keyfold.files.urls import redacted, scrubbed

TABLE = "".join(f"k{n % 2}\t{n}\n" for n in range(200_000)).encode()
COUNTS = ["k0|100000", "k1|100000"]


class Handler(BaseHTTPRequestHandler):
    """The path says how the server behaves."""

    def do_HEAD(self):
        self._answer()

    def do_GET(self):
        body = self._answer()
        self.wfile.write(body[: len(body) // 2] if "cut" in self.path else body)

    def _answer(self):
        body, status = gzip.compress(TABLE, 1) if ".gz" in self.path else TABLE, 200
        wanted = re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers["Range"] or "")
        known = f"Basic {base64.b64encode(b'reader:hunter22').decode()}"
        if "private" in self.path and self.headers["Authorization"] != known:
            body, status = b"", 403
        elif wanted and "ranges" in self.path:
            self.server.starts.append(int(wanted[1]))
            body, status = body[int(wanted[1]) : int(wanted[2]) + 1], 206
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        return body

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.starts, server.host = [], f"127.0.0.1:{server.server_port}"
        server.handle_error = lambda *_: None  # Readers hang up once they have seen enough.
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def test_ranges_are_used_where_they_are_offered(run, server, monkeypatch):
    monkeypatch.setattr(blocks, "RANGE_SIZE", 500_000)
    assert run(f"count http://{server.host}/ranges --by 1").rows == COUNTS
    assert {499_999, 999_999} <= set(server.starts)


@pytest.mark.parametrize("path", ["plain", "plain.gz?v=1", "ranges.gz"])
def test_any_server_will_do(run, server, path):
    url = f"http://{server.host}/{path}"
    assert run(f"count {url} --by 1").rows == COUNTS
    with keyfold.SparkContext() as sc:
        assert sc.textFile(url).count() == 200_000


@pytest.mark.parametrize("path", ["cut", "cut-ranges"])
def test_a_download_that_breaks_off_is_an_error(run, server, path):
    run(f"count http://{server.host}/{path} --by 1").assert_refused("before the end of the file")


def test_the_web_is_only_read(run, server):
    run(f"count -o http://{server.host}/out", "a\n").assert_refused("can only be read")


def test_credentials_are_used_and_never_shown(run, server):
    assert run(f"count http://reader:hunter22@{server.host}/private --by 1").rows == COUNTS
    url = f"http://reader:wrongword@{server.host}/private?signature=abc123"
    with pytest.raises(keyfold.KeyfoldError) as caught:
        keyfold.count(url)
    assert str(caught.value) == f"cannot read http://{server.host}/private: HTTP status 403"
    assert not re.search("wrongword|abc123", "".join(traceback.format_exception(caught.value)))


def test_a_comma_in_a_password_does_not_end_a_path(server):
    urls = f"http://{server.host}/plain,http://reader:wrong,word@{server.host}/private"
    with keyfold.SparkContext() as sc, pytest.raises(keyfold.KeyfoldError) as caught:
        sc.textFile(urls).count()
    assert str(caught.value) == f"cannot read http://{server.host}/private: HTTP status 403"


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("s3://key:a/b+c@bucket/x", "s3://bucket/x"),
        ("s3://key:12/b@bucket/x", "s3://bucket/x"),
        ("https://token@host/x?sig=1#y", "https://host/x"),
        ("https://me:p@ss@host:8443/x", "https://host:8443/x"),
        ("hdfs://node:8020/mail/me@home", "hdfs://node:8020/mail/me@home"),
        ("s3://bucket/a?.txt,s3://k:s@bucket/b", "s3://bucket/a?.txt,s3://bucket/b"),
        ("me:you@there?.txt", "me:you@there?.txt"),
    ],
)
def test_what_is_shown_of_a_url(url, shown):
    assert redacted(url) == shown


def test_what_a_library_says_is_scrubbed():
    said = scrubbed("no login for p@ssword at ftp://me:x@host", "ftp://me:p%40ssword@host/x")
    assert said == "no login for *** at ftp://host"
