"""KILL at random moments, over every kind of job, hooks, followers and the making of each database."""

import collections
import json
import random
import shutil
import sqlite3
import time

from postgres import PASSWORD, Postgres, postgres
from project import SEED, Project, check, kill_tree
from sources import Sources
from upstream import serving

EXTRAS = ["appended", "pg_appended", "sleeper"]
DATABASES = ["out/data.db", ".freshet/runs.db", ".freshet/files.db"]
MADE = ["out/*.new", *DATABASES[1:]]
STATE_FILES = {"agent.lock", "writer.lock", "agent.sock", "runs.db", "files.db"}
SCHEMAS = ["public", "apart"]

# Nothing of a migration shows until it commits, so the server's log is made to tell.
MIGRATING = "a table of state is made"
WATCH = f"""
CREATE SCHEMA trial;
CREATE FUNCTION trial.tell() RETURNS event_trigger LANGUAGE plpgsql AS $$ BEGIN
  IF EXISTS (SELECT FROM pg_event_trigger_ddl_commands() WHERE schema_name <> 'pg_temp' AND object_identity ~ '_freshet_')
  THEN RAISE LOG '{MIGRATING}'; END IF;
END $$;
CREATE EVENT TRIGGER tell ON ddl_command_end WHEN TAG IN ('CREATE TABLE') EXECUTE FUNCTION trial.tell();
"""


def run(quick: bool) -> None:
    dice, total = random.Random(SEED), 12 if quick else 1000
    with (
        postgres(log_error_verbosity="terse", log_min_error_statement="panic") as server,
        Project() as project,
        serving(lambda exchange: exchange.reply(sources.body(exchange))) as address,
    ):
        server.sql(WATCH)
        sources = Sources(project, size=3000)
        local, remote = sources.jobs(address), sources.server_jobs(address, server.url)
        jobs = local | remote
        configure(project, jobs, server)
        kills, rounds, interrupted, length = 0, 0, collections.Counter(), 1
        while kills < total:
            is_first = rounds % 10 == 0
            if is_first:
                for name in ["out", ".freshet"]:
                    shutil.rmtree(project / name, ignore_errors=True)
                (project / "out").mkdir()
                server.drop(*SCHEMAS)
                server.log.write_text("")
            sources.advance()
            (project / "signals/awake").unlink(missing_ok=True)
            for _ in range(min(dice.randint(1, 4), total - kills)):
                process = project.start(
                    *dice.choice([["agent"], ["sync", *dice.sample([*jobs, *EXTRAS], len(jobs) + len(EXTRAS))]])
                )
                unmade = [name for name, database in zip(MADE, DATABASES) if not (project / database).exists()]
                if is_first and not migrated(server) and dice.random() < 0.4:
                    await_migration(server, process)
                    time.sleep(dice.uniform(0, 0.004))
                elif unmade and dice.random() < 0.7:
                    # A migration takes a millisecond or two, so chance alone would seldom hit one.
                    await_file(project, dice.choice(unmade))
                    time.sleep(dice.uniform(0, 0.004))
                else:
                    time.sleep(length * dice.random() ** 1.5)
                if process.poll() is None:
                    kill_tree(process.pid) if dice.random() < 0.5 else process.kill()
                kills += process.wait() == -9
                made = migrated(server)
                check_whole(project, sources, local, is_first)
                check_server(server, sources, remote, [sources.version, None if is_first else sources.version - 1])
                # The server goes on with a migration whose client has died.
                interrupted["PostgreSQL"] += migrated(server) > made
                interrupted.update(unmigrated(project) if is_first else [])
            length = converge(project, sources, jobs, length)
            check_server(server, sources, remote, [sources.version])
            rounds += 1
            if rounds % 10 == 0:
                interrupted.update(job for (job,) in project.log("SELECT job FROM runs WHERE state = 'interrupted'"))
        print(f"  {kills:,} KILLs in {rounds} rounds")
        if not quick:
            hits = {name: interrupted[name] for name in [*jobs, "pg_appended", *DATABASES, "PostgreSQL"]}
            check(all(hits.values()), f"every kind of job, and the making of each database, was hit: {hits}")
            print(f"  caught at work: {hits}")


def await_file(project: Project, pattern: str) -> None:
    deadline = time.monotonic() + 2
    while not list(project.folder.glob(pattern)) and time.monotonic() < deadline:
        time.sleep(0.0002)


def migrated(server: Postgres) -> int:
    return server.log.read_text().count(MIGRATING)


def await_migration(server: Postgres, process) -> None:
    deadline = time.monotonic() + 10
    while not migrated(server) and process.poll() is None and time.monotonic() < deadline:
        time.sleep(0.0002)


def unmigrated(project: Project) -> list:
    def is_begun(database: str) -> bool:
        try:
            return (project / database).exists() and project.query("PRAGMA user_version", database) == [(0,)]
        except sqlite3.OperationalError:
            # It has a journal to roll back, which a reader can't.
            return True

    return [*filter(is_begun, DATABASES[1:]), *(DATABASES[:1] if list(project.folder.glob(MADE[0])) else [])]


def configure(project: Project, jobs: dict, server: Postgres) -> None:
    """Each job's hook and follower note the version that the sources had when they ran."""

    def note(name: str) -> list:
        return ["cp", "source/version", f"signals/{name}"]

    (project / "signals").mkdir()
    leaders = {name: job | {"every": "200ms", "on_change": note(f"{name}.hook")} for name, job in jobs.items()}
    followers = {f"{name}.follower": {"run": note(f"{name}.follower"), "after": name} for name in jobs}
    appended = {"from": "source/rows.csv", "table": "appended", "append": "at", "database": "out/data.db"}
    # It outlives an agent that is killed alone, and fails if it then meets its own ghost.
    sleeper = {"run": "flock --nonblock signals/sleeper sh -c 'test -e signals/awake || sleep 999'", "every": "200ms"}
    appended |= {"where": "id % 100 = 0", "every": "1s"}
    extras = {"sleeper": sleeper, "appended": appended, "pg_appended": appended | {"database": server.url}}
    project.write(".env", f"PASSWORD={PASSWORD}\n")
    project.configure(leaders | followers | extras)


def check_whole(project: Project, sources: Sources, jobs: dict, is_first: bool) -> None:
    for name in jobs.keys() - {"bare"}:
        copy = sources.copy(name, jobs[name])
        new, old = (sources.expected(name, sources.version - age) for age in (0, 1))
        if "database" in jobs[name]:
            check(copy in (new, None if is_first else old), f"{name} is one whole version")
        else:
            for path, content in copy.items():
                check(".freshet-" in path or content in (new.get(path), old.get(path)), f"{name}/{path} is whole")
            check(is_first or new.keys() & old.keys() <= copy.keys(), f"no file of {name} is missing")
    if rows := sources.copy("cursor", jobs["cursor"]):
        cursors = project.query("SELECT cursor FROM _freshet_sources WHERE table_name = 'cursor'", "out/data.db")
        check(cursors == [(str(rows[-1][0]),)], "the cursor is in step with its rows")
    if rows := sources.copy("tap", jobs["tap"]):
        states = project.query("SELECT state ->> 'version' FROM _freshet_taps", "out/data.db")
        check(states == [(rows[0][0],)], "the tap's state is in step with its rows")
    check_integrity(project, "out/data.db")


def check_server(server: Postgres, sources: Sources, jobs: dict, versions: list) -> None:
    """In one snapshot, since a dead client's COMMIT may still land."""
    tables = server.tables(*SCHEMAS)
    held = {name: sources.server_versions(name, job, tables, versions) for name, job in jobs.items()}
    for name in jobs:
        check(held[name], f"{name} is one whole version, of {versions}")

    def current(rows: list) -> list:
        return sorted((row["id"], str(row["value"])) for row in rows if not row.get("_valid_to"))

    check(current(tables.get("keyed_history", [])) == current(tables.get("keyed", [])), "pg_keyed agrees with its history")
    # A table that is new since the tables were listed isn't in the snapshot.
    if "cursor" in tables:
        cursors = [json.loads(row["cursor"]) for row in tables["_freshet_sources"] if row["table_name"] == "cursor"]
        check(cursors == [max(row["id"] for row in tables["cursor"])], "pg_cursor's cursor is in step with its rows")
    if "tap" in tables:
        states = [json.loads(row["state"])["version"] for row in tables["_freshet_taps"]]
        check(states == held["pg_tap"], "pg_tap's state is in step with its rows")
    batches = set(collections.Counter(row["at"] for row in tables.get("appended", [])).values())
    check(batches == {sources.size // 100} or not batches and None in versions, "each batch of pg_appended is whole")


def check_integrity(project: Project, database: str) -> None:
    if (project / database).exists():
        check(project.query("PRAGMA integrity_check", database) == [("ok",)], f"{database} is intact")


def converge(project: Project, sources: Sources, jobs: dict, length: float) -> float:
    """Returns about how long it takes to run every job."""
    began = time.monotonic()
    (project / "signals/awake").touch()
    project.sync(*jobs, *EXTRAS)
    length = 0.7 * length + 0.3 * (time.monotonic() - began)
    behind = sources.behind({name: job for name, job in jobs.items() if not name.startswith("pg_")})
    check(not behind, f"one run brings {behind} up to date")
    for name in (f"{job}.{kind}" for job in jobs for kind in ("hook", "follower")):
        check((project / f"signals/{name}").read_text() == str(sources.version), f"{name} hears of the change")

    for database in DATABASES:
        check_integrity(project, database)
    check(project.log("SELECT * FROM failures") == [], "no run or hook fails")
    check(project.log("SELECT * FROM runs WHERE state = 'running'") == [], "no run is left open")
    versions = project.query("SELECT id, value FROM keyed_history WHERE _valid_to IS NULL ORDER BY id", "out/data.db")
    check(versions == sources.expected("keyed", sources.version), "the history agrees with its table")
    batches = project.query("SELECT DISTINCT count(*) FROM appended GROUP BY at", "out/data.db")
    check(batches == [(sources.size // 100,)], "each appended batch is whole")

    def names(folder: str) -> set:
        return {path.name.removesuffix("-wal").removesuffix("-shm") for path in (project / folder).rglob("*")}

    debris = {name for name in names("out") if name.startswith(".") and name != ".git" or name.endswith(".lock")} | names(".freshet") - STATE_FILES - {"work", "saved-secrets"}
    check(not debris, f"there is no debris: {debris}")
    check(not processes_in(project), "no process is left")
    return length


def processes_in(project: Project) -> list:
    def works_there(process) -> bool:
        try:
            return (process / "cwd").readlink() == project.folder
        except OSError:
            return False

    return [process.name for process in (project / "/proc").glob("[0-9]*") if works_there(process)]
