"""Debian's PostgreSQL, started on loopback for the length of a `with` block."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from servers import free_port

PASSWORD = "p@ss/w0rd-of-the-test"

# It refuses to run as root.
USER = {"user": "nobody"} if os.getuid() == 0 else {}

# One statement reads them all, and so has one snapshot.
TABLES = r"""
SELECT format('SELECT jsonb_object_agg(name, coalesce(rows, ''[]'')) FROM (%s) AS every (name, rows)',
  string_agg(format('SELECT %L, jsonb_agg(t) FROM %s AS t', oid::regclass, oid::regclass), ' UNION ALL '))
FROM pg_class WHERE relkind = 'r' AND relnamespace::regnamespace::text = ANY (:'schemas') HAVING count(*) > 0 \gexec
"""


class Postgres:
    def __init__(self, programs: Path, port: int, folder: Path, settings: dict):
        self.programs, self.port, self.folder, self.settings = programs, port, folder, settings
        self.log = folder / "server.log"
        self.url = f"postgresql://shop:${{PASSWORD}}@127.0.0.1:{port}/postgres"
        self.psql = [programs / "psql", "-XqAt", "-v", "ON_ERROR_STOP=1", "-h", "127.0.0.1", "-p", str(port)]
        self.login = {"PGUSER": "shop", "PGPASSWORD": PASSWORD, "PGDATABASE": "postgres"}
        self.process = None

    def sql(self, script: str) -> str:
        environment = os.environ | self.login
        return subprocess.run(self.psql, input=script, env=environment, text=True, stdout=-1, check=True).stdout

    def rows(self, query: str) -> list[dict]:
        return json.loads(self.sql(f"SELECT coalesce(json_agg(found), '[]') FROM ({query}) AS found"))

    def tables(self, *schemas: str) -> dict[str, list[dict]]:
        """Every table's rows at one moment. A name has its schema unless that is `public`."""
        return json.loads(self.sql(f"\\set schemas {{{','.join(schemas)}}}\n{TABLES}") or "{}")

    def drop(self, *schemas: str) -> None:
        """Leaves an empty `public`, as a new database has."""
        dropping = f"DROP SCHEMA IF EXISTS {', '.join(schemas)} CASCADE"
        self.sql(f"SET client_min_messages = warning; {dropping}; CREATE SCHEMA IF NOT EXISTS public")

    def start(self) -> None:
        command = [self.programs / "postgres", "-D", "data", "-h", "127.0.0.1", "-p", str(self.port), "-k", ""]
        command += [f"--{name}={value}" for name, value in self.settings.items()]
        with open(self.log, "ab") as log:
            self.process = subprocess.Popen(command, cwd=self.folder, stderr=log, **USER)
        ready = [self.programs / "pg_isready", "-q", "-h", "127.0.0.1", "-p", str(self.port)]
        while subprocess.run(ready, check=False).returncode != 0:
            if self.process.poll() is not None:
                sys.exit(f"PostgreSQL didn't start:\n{self.log.read_text()[-2000:]}")
            time.sleep(0.05)

    def stop(self, immediately: bool = False) -> None:
        """Neither way waits for clients. After an immediate stop, the next start recovers as from a crash."""
        if self.process:
            self.process.send_signal(signal.SIGQUIT if immediately else signal.SIGINT)
            self.process.wait()


@contextlib.contextmanager
def postgres(**settings):
    """By default it serves logical replication, and doesn't flush."""
    programs = max(Path("/usr/lib/postgresql").glob("*/bin"), key=lambda path: int(path.parent.name))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "password").write_text(PASSWORD)
        if USER:
            shutil.chown(folder, "nobody")
        options = ["-D", "data", "-U", "shop", "--pwfile=password", "-A", "scram-sha-256", "-E", "UTF8", "--no-locale"]
        subprocess.run([programs / "initdb", *options], cwd=folder, stdout=subprocess.DEVNULL, check=True, **USER)
        usual = {"wal_level": "logical", "fsync": "off"}
        # Newer releases take only the log plugins that are listed, and older ones refuse the setting.
        known = subprocess.run([programs / "postgres", "--describe-config"], stdout=-1, text=True, check=True).stdout
        if "output_plugin_libraries" in known:
            usual["output_plugin_libraries"] = "wal2json"
        server = Postgres(programs, free_port(), folder, usual | settings)
        try:
            server.start()
            yield server
        finally:
            server.stop()
