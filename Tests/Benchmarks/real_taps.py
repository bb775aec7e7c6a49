"""real_taps.py FRESHET: runs published Singer taps through inserts, updates and deletes, and compares the copies."""

import json
import os
import sqlite3
import subprocess
import sys
import time
from decimal import Decimal
from pathlib import Path

from harness import SCRATCH, check, empty
from postgres import PASSWORD, postgres

LONG_PRICE = "12345678901234567890.123456789"
SCHEMA = f"""
SET client_min_messages = warning; DROP SCHEMA public CASCADE; CREATE SCHEMA public;
CREATE TABLE things (id int PRIMARY KEY, code text, price numeric(38, 9), updated timestamptz NOT NULL DEFAULT now());
INSERT INTO things SELECT n, lpad(n::text, 5, '0'), n / 8.0, now() - n * interval '1 hour'
  FROM generate_series(1, 1200) AS n;
UPDATE things SET price = {LONG_PRICE} WHERE id = 7;
-- Too large for the log to repeat when the rest of its row changes.
UPDATE things SET code = (SELECT string_agg(md5(n::text), '') FROM generate_series(1, 300) AS n) WHERE id = 97;
CREATE TABLE notes AS SELECT n AS id, 'note' AS code, 1.5 AS price FROM generate_series(1, 40) AS n;
"""
STEPS = [
    "",
    """INSERT INTO things VALUES (5001, 'né "w"', NULL), (5002, '', 0.1);
       UPDATE things SET price = -1.25, updated = now() WHERE id % 97 = 0; INSERT INTO notes VALUES (1, 'note', 1.5)""",
    "DELETE FROM things WHERE id % 50 = 0; DELETE FROM notes WHERE id = 2",
    "",
]


def install(package: str, *options: str) -> Path:
    """Each has an environment of its own, since they need different Singer libraries."""
    name = package.split("==")[0]
    programs = SCRATCH / "taps" / name / "bin"
    if not (programs / "pip").exists():
        subprocess.run([sys.executable, "-m", "venv", programs.parent], check=True)
    subprocess.run([programs / "pip", "--disable-pip-version-check", "install", "-q", *options, package], check=True)
    print(f"\n{package}")
    return programs


def exact(rows) -> list:
    return sorted((id, code, None if price is None else Decimal(str(price))) for id, code, price in rows)


def copy(folder: Path, table: str) -> list:
    with sqlite3.connect(folder / "data.db") as database:
        return exact(database.execute(f'SELECT id, code, price FROM "{table}"'))


def freshet(binary: Path, folder: Path, *words: str) -> str:
    environment = os.environ | {"PASSWORD": PASSWORD}
    done = subprocess.run([binary, *words], cwd=folder, env=environment, capture_output=True, text=True, check=False)
    check(done.returncode == 0, f"{words} succeeds: {done.stdout}{done.stderr}")
    check(PASSWORD not in done.stdout + done.stderr, "the password is not shown")
    return done.stdout


def sync(binary: Path, folder: Path, title: str, *words: str) -> dict:
    run = json.loads(freshet(binary, folder, "sync", "--json", *words))[0]
    print(f"{title}: {run['state']}, +{run['added']} ~{run['updated']} -{run['removed']}, {run['bytes']:,} bytes")
    others = [line for line in (run["warnings"] or "").splitlines() if f"`price` has {LONG_PRICE}" not in line]
    check(not others, f"there is no warning but for the long price: {others}")
    return run


def follow(binary: Path, server, title: str, job: dict | None, tables: dict, sees_deletes: bool = True) -> None:
    """`tables` maps each copy to its source. With no job, `add` has written one."""
    folder = SCRATCH / "tap"
    if job:
        (empty(folder) / "freshet.yaml").write_text(json.dumps({"jobs": {"shop": job}}))
    sizes = []
    for step in STEPS:
        server.sql(step)
        sizes.append(sync(binary, folder, title)["bytes"])
        if "DELETE" in step and not sees_deletes:
            sync(binary, folder, f"{title}, --full", "--full")
        for table, source in tables.items():
            rows = server.sql(f"SELECT json_agg(json_build_array(id, code, price)) FROM {source}")
            check(copy(folder, table) == exact(json.loads(rows, parse_float=Decimal)), f"{table} equals its source")
    check(sees_deletes or sizes[1] < sizes[0] / 10, "an incremental run is sent only what has changed")


def meltanolabs(binary: Path, server) -> None:
    tap = str(install("meltanolabs-tap-postgres==0.10.0") / "tap-postgres")
    config = {"host": "127.0.0.1", "port": server.port, "user": "shop", "password": "${PASSWORD}"}
    config |= {"database": "postgres", "filter_schemas": ["public"]}
    server.sql(SCHEMA)
    folder = empty(SCRATCH / "tap")
    (folder / "settings.json").write_text(json.dumps(config | {"password": PASSWORD}))
    freshet(binary, folder, "add", "--tap", tap, "--settings", "settings.json")
    check(PASSWORD not in (folder / "freshet.yaml").read_text(), "`add` writes no password")
    follow(binary, server, "as `add` writes it", None, {"public_things": "things", "public_notes": "notes"})

    server.sql(SCHEMA)
    job = {"tap": tap, "config": config | {"emit_activate_version_messages": True}}
    follow(binary, server, "every stream, by version", job, {"public-things": "things", "public-notes": "notes"})

    server.sql(SCHEMA)
    things = {"stream": "public-things", "metadata": {"replication-key": "updated"}, "delete_missing": True}
    incremental = job | {"tables": {"things": things}, "refresh": "7d"}
    follow(binary, server, "incremental", incremental, {"things": "things"}, False)

    server.sql(SCHEMA)
    server.sql("SELECT pg_create_logical_replication_slot('tappostgres', 'wal2json')")
    config |= {"log_based_single_connection": True, "auto_bootstrap_log_based": True}
    config |= {"replication_idle_exit_seconds": 2}
    log = {"replication-method": "LOG_BASED", "replication-key": "_sdc_lsn"}
    tables = {"things": {"stream": "public-things", "metadata": log}}
    job = {"tap": tap, "config": config, "tables": tables, "refresh": "7d"}
    follow(binary, server, "from the log", job, {"things": "things"})


def pipelinewise(binary: Path, server) -> None:
    # It asks for a Python before 3.10, but runs on later ones.
    tap = str(install("pipelinewise-tap-postgres==2.1.0", "--ignore-requires-python") / "tap-postgres")
    config = {"host": "127.0.0.1", "port": server.port, "user": "shop", "password": "${PASSWORD}", "dbname": "postgres"}
    job = {"tap": tap, "config": config | {"logical_poll_total_seconds": 2}, "refresh": "7d"}
    server.sql(SCHEMA)
    follow(binary, server, "every stream, by version", job, {"public-things": "things", "public-notes": "notes"})

    for title, metadata in [
        ("incremental", {"replication-key": "updated"}),
        ("from the log", {"replication-method": "LOG_BASED"}),
    ]:
        server.sql(SCHEMA)
        if title == "from the log":
            server.sql("SELECT pg_create_logical_replication_slot('pipelinewise_postgres', 'wal2json')")
        tables = {"things": {"metadata": metadata}}
        follow(binary, server, title, job | {"tables": tables}, {"things": "things"}, title == "from the log")


def jsonl(binary: Path) -> None:
    tap = str(install("tap-jsonl==0.3.1") / "tap-jsonl")
    folder = empty(SCRATCH / "tap")
    config = {"path": str(folder / "*.jsonl"), "stream_name": "things", "primary_keys": ["id"]}
    job = {"tap": tap, "config": config, "delete_missing": True, "refresh": "7d"}
    (folder / "freshet.yaml").write_text(json.dumps({"jobs": {"files": job}}))
    first = [(n, f"{n:05}", n / 8) for n in range(600)]
    second = [(n, 'né "w"', None) for n in range(600, 700)]
    changed = [(id, code, -1.25 if id % 97 == 0 else price) for id, code, price in first]
    files = {}
    steps = [("a", first, []), ("b", second, []), ("a", changed, []), ("b", second[20:], ["--full"])]
    for number, (name, rows, words) in enumerate(steps):
        files[name] = rows
        path = folder / f"{name}.jsonl"
        records = [{"id": id, "code": code, "price": price} for id, code, price in rows]
        path.write_text("".join(json.dumps(record) + "\n" for record in records))
        # The tap goes by whole seconds.
        os.utime(path, (time.time() - 100 + number * 10,) * 2)
        sync(binary, folder, " ".join(["files", *words]), *words)
        check(copy(folder, "things") == exact(row for rows in files.values() for row in rows), "the copy is equal")


if __name__ == "__main__":
    program = Path(sys.argv[1]).resolve()
    with postgres() as source:
        meltanolabs(program, source)
        pipelinewise(program, source)
    jsonl(program)
