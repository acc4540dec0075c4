"""A PostgreSQL server of the tests' own, on loopback, from Debian's packages."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

DRIVER = Path("/usr/share/java/postgresql.jar")
PROGRAMS = max((path.parent for path in Path("/usr/lib/postgresql").glob("*/bin/initdb")), default=None)
INSTALLED = bool(PROGRAMS and DRIVER.exists())
PASSWORD = "tr0ub4dor&#3"


@dataclass(frozen=True)
class Postgres:
    port: int

    @property
    def url(self):
        return f"jdbc:postgresql://127.0.0.1:{self.port}/postgres?user=moocrec"

    @property
    def psql(self):
        """A command that runs the SQL on its standard input, and prints bare rows."""
        return [PROGRAMS / "psql", "-XAtq", "-vON_ERROR_STOP=1", "-h127.0.0.1", f"-p{self.port}", "postgres", "admin"]

    def sql(self, text):
        """The lines that it prints, with | between the values."""
        done = subprocess.run(self.psql, input=text, text=True, capture_output=True, timeout=60)
        assert done.returncode == 0, done.stderr
        return done.stdout.splitlines()

    def clear(self):
        self.sql(
            "DROP SCHEMA public CASCADE; CREATE SCHEMA public AUTHORIZATION moocrec; "
            "GRANT USAGE ON SCHEMA public TO site"
        )


@contextmanager
def running():
    """The user `moocrec` needs `PASSWORD`. The tests' own `admin` needs none."""
    folder = Path(tempfile.mkdtemp(prefix="moocrec-postgres-"))
    owner = "postgres" if os.getuid() == 0 else None  # the server refuses to run as root
    if owner:
        shutil.chown(folder, owner)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        server = Postgres(probe.getsockname()[1])

    def run(program, *arguments):
        command = [PROGRAMS / program, "-D", "data", *arguments]
        subprocess.run(command, cwd=folder, user=owner, stdout=subprocess.DEVNULL, check=True)

    run("initdb", "--no-sync", "--username=admin", "--auth=trust", "--encoding=UTF8", "--no-locale")
    (folder / "data/pg_hba.conf").write_text(
        "host all admin 127.0.0.1/32 trust\nhost all all 127.0.0.1/32 scram-sha-256\n"
    )
    run("pg_ctl", "start", "-l", "log", "-o", f"-h 127.0.0.1 -p {server.port} -k '' -F")
    try:
        server.sql(f"CREATE ROLE moocrec LOGIN PASSWORD '{PASSWORD}'; CREATE ROLE site")
        yield server
    finally:
        run("pg_ctl", "stop", "-m", "immediate")
        shutil.rmtree(folder)
