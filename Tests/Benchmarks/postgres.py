"""Debian's PostgreSQL, started on loopback for the length of a `with` block."""

import contextlib
import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

from servers import free_port

PASSWORD = "p@ss/w0rd-of-the-test"


class Postgres:
    def __init__(self, programs: Path, port: int):
        self.programs, self.port = programs, port

    def sql(self, script: str) -> str:
        command = [self.programs / "psql", "-XqAt", "-v", "ON_ERROR_STOP=1", "-h", "127.0.0.1", "-p", str(self.port)]
        environment = os.environ | {"PGUSER": "shop", "PGPASSWORD": PASSWORD, "PGDATABASE": "postgres"}
        return subprocess.run(command, input=script, env=environment, text=True, stdout=-1, check=True).stdout


@contextlib.contextmanager
def postgres():
    programs = max(Path("/usr/lib/postgresql").glob("*/bin"), key=lambda path: int(path.parent.name))
    # It refuses to run as root.
    user = {"user": "nobody"} if os.getuid() == 0 else {}
    with tempfile.TemporaryDirectory() as name:
        folder, port = Path(name), free_port()
        (folder / "password").write_text(PASSWORD)
        if user:
            shutil.chown(folder, "nobody")
        options = ["-D", "data", "-U", "shop", "--pwfile=password", "-A", "scram-sha-256", "-E", "UTF8", "--no-locale"]
        subprocess.run([programs / "initdb", *options], cwd=folder, stdout=subprocess.DEVNULL, check=True, **user)
        settings = ["-h", "127.0.0.1", "-p", str(port), "-k", "", "-c", "wal_level=logical", "-c", "fsync=off"]
        # Newer releases take only the log plugins that are listed, and older ones refuse the setting.
        known = subprocess.run([programs / "postgres", "--describe-config"], stdout=-1, text=True, check=True).stdout
        if "output_plugin_libraries" in known:
            settings += ["-c", "output_plugin_libraries=wal2json"]
        server = subprocess.Popen(
            [programs / "postgres", "-D", "data", *settings], cwd=folder, stderr=subprocess.DEVNULL, **user
        )
        try:
            ready = [programs / "pg_isready", "-q", "-h", "127.0.0.1", "-p", str(port)]
            while server.poll() is None and subprocess.run(ready, check=False).returncode != 0:
                time.sleep(0.05)
            yield Postgres(programs, port)
        finally:
            server.terminate()
            server.wait()
