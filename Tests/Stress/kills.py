"""KILL at random moments, over every kind of job, hooks, followers and the making of each database."""

import collections
import random
import shutil
import sqlite3
import time

from project import SEED, Project, check, kill_tree
from sources import Sources
from upstream import serving

EXTRAS = ["appended", "sleeper"]
DATABASES = ["out/data.db", ".freshet/runs.db", ".freshet/files.db"]
MADE = ["out/*.new", *DATABASES[1:]]
STATE_FILES = {"agent.lock", "writer.lock", "agent.sock", "runs.db", "files.db"}


def run(quick: bool) -> None:
    dice, total = random.Random(SEED), 12 if quick else 1000
    with Project() as project, serving(lambda exchange: exchange.reply(sources.body(exchange))) as address:
        sources = Sources(project, size=3000)
        jobs = sources.jobs(address)
        configure(project, jobs)
        kills, rounds, interrupted, length = 0, 0, collections.Counter(), 1
        while kills < total:
            is_first = rounds % 10 == 0
            if is_first:
                for name in ["out", ".freshet"]:
                    shutil.rmtree(project / name, ignore_errors=True)
                (project / "out").mkdir()
            sources.advance()
            (project / "signals/awake").unlink(missing_ok=True)
            for _ in range(min(dice.randint(1, 4), total - kills)):
                process = project.start(
                    *dice.choice([["agent"], ["sync", *dice.sample([*jobs, *EXTRAS], len(jobs) + 2)]])
                )
                unmade = [name for name, database in zip(MADE, DATABASES) if not (project / database).exists()]
                if unmade and dice.random() < 0.7:
                    # A migration takes a millisecond or two, so chance alone would seldom hit one.
                    await_file(project, dice.choice(unmade))
                    time.sleep(dice.uniform(0, 0.004))
                else:
                    time.sleep(length * dice.random() ** 1.5)
                if process.poll() is None:
                    kill_tree(process.pid) if dice.random() < 0.5 else process.kill()
                kills += process.wait() == -9
                check_whole(project, sources, jobs, is_first)
                interrupted.update(unmigrated(project) if is_first else [])
            length = converge(project, sources, jobs, length)
            rounds += 1
            if rounds % 10 == 0:
                interrupted.update(job for (job,) in project.log("SELECT job FROM runs WHERE state = 'interrupted'"))
        print(f"  {kills:,} KILLs in {rounds} rounds")
        if not quick:
            hits = {name: interrupted[name] for name in [*jobs, *DATABASES]}
            check(all(hits.values()), f"every kind of job, and the making of each database, was hit: {hits}")
            print(f"  caught at work: {hits}")


def await_file(project: Project, pattern: str) -> None:
    deadline = time.monotonic() + 2
    while not list(project.folder.glob(pattern)) and time.monotonic() < deadline:
        time.sleep(0.0002)


def unmigrated(project: Project) -> list:
    def is_begun(database: str) -> bool:
        try:
            return (project / database).exists() and project.query("PRAGMA user_version", database) == [(0,)]
        except sqlite3.OperationalError:
            # It has a journal to roll back, which a reader can't.
            return True

    return [*filter(is_begun, DATABASES[1:]), *(DATABASES[:1] if list(project.folder.glob(MADE[0])) else [])]


def configure(project: Project, jobs: dict) -> None:
    """Each job's hook and follower note the version that the sources had when they ran."""

    def note(name: str) -> list:
        return ["cp", "source/version", f"signals/{name}"]

    (project / "signals").mkdir()
    leaders = {name: job | {"every": "200ms", "on_change": note(f"{name}.hook")} for name, job in jobs.items()}
    followers = {f"{name}.follower": {"run": note(f"{name}.follower"), "after": name} for name in jobs}
    appended = {"from": "source/rows.csv", "table": "appended", "append": "at", "database": "out/data.db"}
    # It outlives an agent that is killed alone, and fails if it then meets its own ghost.
    sleeper = {"run": "flock --nonblock signals/sleeper sh -c 'test -e signals/awake || sleep 999'", "every": "200ms"}
    project.configure(
        leaders | followers | {"sleeper": sleeper} | {"appended": appended | {"where": "id % 100 = 0", "every": "1s"}}
    )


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


def check_integrity(project: Project, database: str) -> None:
    if (project / database).exists():
        check(project.query("PRAGMA integrity_check", database) == [("ok",)], f"{database} is intact")


def converge(project: Project, sources: Sources, jobs: dict, length: float) -> float:
    """Returns about how long it takes to run every job."""
    began = time.monotonic()
    (project / "signals/awake").touch()
    project.sync(*jobs, *EXTRAS)
    length = 0.7 * length + 0.3 * (time.monotonic() - began)
    check(not sources.behind(jobs), f"one run brings {sources.behind(jobs)} up to date")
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
