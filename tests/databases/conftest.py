import os

import pytest

from tests import postgres as server


@pytest.fixture(scope="session")
def _server():
    if not server.INSTALLED:
        lacking = "the tests against PostgreSQL need Debian's postgresql and libpostgresql-jdbc-java"
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(lacking)
    with server.running() as running:
        yield running


@pytest.fixture
def postgres(_server, monkeypatch):
    """An empty database, with its password in the environment."""
    monkeypatch.setenv("MOOCREC_JDBC_PASSWORD", server.PASSWORD)
    _server.clear()
    return _server
