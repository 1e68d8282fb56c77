import pytest

from curvstream.formats.flows import join
from curvstream.settings import Settings
from curvstream.sources.files import read_flows


@pytest.fixture
def read(tmp_path):
    """Read bytes, text or a path as a file, into one batch."""

    def read(content, **settings):
        path = tmp_path / "log"
        if isinstance(content, str | bytes):
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        else:
            path = content
        return join(list(read_flows(path, Settings(**settings))))

    return read


@pytest.fixture
def block_size(monkeypatch):
    return lambda size: monkeypatch.setattr("curvstream.formats.streams.BLOCK", size)
