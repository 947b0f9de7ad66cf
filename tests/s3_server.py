"""A real S3-protocol server on loopback, with dummy credentials."""

import itertools
import logging
import os
from dataclasses import dataclass

import pytest

_numbers = itertools.count()


@dataclass
class Server:
    environment: dict


@dataclass
class Bucket:
    name: str
    store: object

    @property
    def url(self):
        return f"s3://{self.name}"

    def put(self, key, content):
        data = content.encode() if isinstance(content, str) else content
        self.store.pipe_file(f"{self.name}/{key}", data)
        return f"{self.url}/{key}"

    def contents(self):
        paths = self.store.find(self.name)
        return {path.partition("/")[2]: self.store.cat_file(path) for path in paths}


@pytest.fixture(scope="session")
def s3_server():
    from moto.server import ThreadedMotoServer

    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("AWS_", "FSSPEC_"))]:
            patch.delenv(name)
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
        server.start()
        environment = {
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{server.get_host_and_port()[1]}",
            "AWS_ACCESS_KEY_ID": "dummy",
            "AWS_SECRET_ACCESS_KEY": "dummy",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            "NO_PROXY": "127.0.0.1",
        }
        for name, value in environment.items():
            patch.setenv(name, value)
        yield Server(environment)
        server.stop()


@pytest.fixture
def bucket(s3_server):
    import s3fs

    bucket = Bucket(f"bucket-{next(_numbers)}", s3fs.S3FileSystem(use_listings_cache=False))
    bucket.store.mkdir(bucket.name)
    return bucket
