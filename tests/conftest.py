import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

from tests.services import kafka  # noqa: F401 - one broker for the whole run

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets and format samples, which the project does not ship."""
    folder = os.environ.get("TEST_DATA_DIR")
    if not folder or not Path(folder).is_dir():
        pytest.skip("set TEST_DATA_DIR to the folder of public data sets")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def program():
    """Find a program. A missing one skips the test on a user's machine, and fails it in CI."""

    def find(name):
        path = shutil.which(name) or shutil.which(name, path="/usr/sbin")
        if not path:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
        return path

    return find
