"""What happens to disks and databases under a running agent. It must say so, live, and recover by itself."""

import contextlib
import os
import shutil
import sqlite3
import subprocess
import sys
import threading

from project import Project, check, eventually
from sources import Sources
from upstream import serving

UNSHARE = ["unshare", "--user", "--map-root-user", "--mount"]


def run(quick: bool) -> None:
    scenes = MOUNTING + OTHERS
    if "STRESS_MAY_MOUNT" not in os.environ:
        # In a namespace of its own it needs no root, and its mounts go when it does.
        if subprocess.run(UNSHARE + ["mount", "-t", "tmpfs", "none", "/tmp"], capture_output=True).returncode == 0:
            again = [sys.executable, *sys.argv[:2], "disks", *(["--quick"] if quick else [])]
            done = subprocess.run(
                UNSHARE + again, env=os.environ | {"STRESS_MAY_MOUNT": "1"}, stdout=subprocess.PIPE, text=True
            )
            print("\n".join(done.stdout.splitlines()[2 : None if done.returncode else -1]))
            return check(done.returncode == 0, "every scene holds")
        check(quick, "this machine lets `unshare` mount a tmpfs")
        print("  left out, since `unshare` can't mount here: " + ", ".join(scene.__name__ for scene in MOUNTING))
        scenes = OTHERS
    for scene in scenes:
        if quick and scene in SLOW:
            continue
        with Project() as project, serving(lambda exchange: exchange.reply(stage.sources.body(exchange))) as address:
            with contextlib.ExitStack() as mounts:
                stage = Stage(project, address, mounts)
                scene(stage)
                stage.recovers()
        print(f"  {scene.__name__.replace('_', ' ')}", flush=True)


class Stage:
    def __init__(self, project: Project, address: str, mounts: contextlib.ExitStack):
        self.project, self.mounts, self.sources = project, mounts, Sources(project, size=1000)
        self.jobs = {name: job for name, job in self.sources.jobs(address).items() if name != "bare"}
        (project / "out").mkdir()
        self.sources.advance()

    def start(self, only: list = [], **defaults) -> None:
        self.jobs = {name: job for name, job in self.jobs.items() if name in only or not only}
        defaults = {"every": "200ms", "backoff": "100ms..300ms", "max_delete": "100%"} | defaults
        self.project.configure(self.jobs | {"resting": {"run": ["true"], "every": "1d"}}, defaults=defaults)
        self.agent = self.project.start_agent()

    def settle(self) -> None:
        self.sources.await_copies(self.jobs)

    def recovers(self) -> None:
        self.sources.advance()
        self.settle()
        eventually(
            "no job is failing", lambda: not any(job["consecutive_failures"] for job in self.project.status()["jobs"])
        )
        for database in ["out/data.db", ".freshet/runs.db"]:
            check(self.project.query("PRAGMA integrity_check", database) == [("ok",)], f"{database} is intact")
        self.project.stop(self.agent)
        check(self.project.log("SELECT * FROM runs WHERE state = 'running'") == [], "no run stays open")

    def mount(self, folder: str) -> None:
        (self.project / folder).mkdir(exist_ok=True)
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=32m,mode=700", "none", self.project / folder], check=True)
        self.mounts.callback(subprocess.run, ["umount", "--lazy", self.project / folder])

    def remount(self, folder: str, option: str) -> None:
        subprocess.run(["mount", "-o", f"remount,{option}", self.project / folder], check=True)

    @contextlib.contextmanager
    def between_runs(self):
        for command in ["pause", "cancel"]:
            for job in self.jobs:
                self.project.freshet(command, job)
        yield
        for job in self.jobs:
            self.project.freshet("resume", job)

    def fill(self, folder: str):
        room = os.statvfs(self.project / folder)
        with open(self.project / f"{folder}/ballast", "ab", buffering=0) as ballast:
            with contextlib.suppress(OSError):
                for _ in range(room.f_bavail * 2):
                    ballast.write(bytes(room.f_frsize))

    def make_room(self, folder: str) -> None:
        (self.project / f"{folder}/ballast").unlink()

    def fail(self, words: list) -> None:
        """Waits until every job has failed in a way that names the cause."""
        self.sources.advance()
        for job in self.jobs:
            sql = f"SELECT stage, kind, message || ' ' || coalesce(hint, '') FROM failures WHERE job = '{job}'"
            stage, kind, message = eventually(f"{job} fails", lambda: self.project.log(sql))[0]
            check(any(word in message.lower() for word in words), f"{job} names the cause: {message}")
            check(
                (stage, kind) == ("persist", "storage"),
                f"{job} fails at persist/storage, not {stage}/{kind}: {message}",
            )

    def check_untouched(self) -> None:
        for job in ["keyed", "keyless", "file"] & self.jobs.keys():
            copy = self.sources.copy(job, self.jobs[job])
            copy = {name: copy[name] for name in copy if ".freshet-" not in name} if job == "file" else copy
            check(copy == self.sources.expected(job, self.sources.version - 1), f"{job} is as it was")

    def pause(self) -> None:
        check(self.project.freshet("pause", "resting").returncode == 0, "a job can be paused")

    def is_paused(self) -> bool:
        return self.project.log("SELECT health FROM job_status WHERE job = 'resting'") == [("paused",)]


def full_destination_disk(stage: Stage) -> None:
    stage.mount("out")
    stage.start()
    stage.settle()
    # A run that ended meanwhile would free some room, and so would a removed file with no second link.
    with stage.between_runs():
        subprocess.run(
            "mkdir links && cp -al manifest filtered rsync rclone links",
            shell=True,
            cwd=stage.project / "out",
            check=True,
        )
        stage.fill("out")
    stage.fail(["disk is full", "space"])
    stage.check_untouched()
    counted = stage.project.log("SELECT sum(added + updated) FROM runs WHERE state = 'failed'")
    check(counted == [(0,)], f"no failed run claims to have written anything: {counted}")
    stage.make_room("out")


def full_state_disk(stage: Stage) -> None:
    """The runs of the meantime, and a pause, reach the log once there is room."""
    stage.mount(".freshet")
    stage.start(["keyed", "keyless"], every="10ms")
    stage.settle()
    stage.fill(".freshet")
    eventually("the agent says so", lambda: "can't write the run log" in stage.project.output)
    stage.pause()
    stage.sources.advance()
    stage.settle()
    check(stage.project.status()["agent"]["running"], "status answers")
    ended = stage.project.output.count("keyed: ")
    stage.make_room(".freshet")
    eventually("the pause is logged", stage.is_paused)
    logged = "SELECT * FROM runs WHERE job = 'keyed' AND finished_at IS NOT NULL"
    eventually(
        "the change of the meantime is logged", lambda: len(stage.project.log(logged + " AND state = 'changed'")) == 2
    )
    check(len(stage.project.log(logged)) >= min(ended, 400), "the other runs are too")


def full_state_disk_with_no_agent(stage: Stage) -> None:
    stage.mount(".freshet")
    stage.start(["keyed"])
    stage.settle()
    stage.project.stop(stage.agent)
    stage.fill(".freshet")
    check(stage.project.status()["jobs"][0]["last_success_at"], "status still reads the log")
    refused = stage.project.freshet("sync")
    check(refused.returncode == 1 and "space" in refused.stderr, f"sync names the cause: {refused.stderr}")
    stage.make_room(".freshet")
    stage.agent = stage.project.start_agent()


def read_only_destination(stage: Stage) -> None:
    stage.mount("out")
    stage.start()
    stage.settle()
    # A disk can't be remounted while a file on it is open for writing.
    stage.project.stop(stage.agent)
    stage.remount("out", "ro")
    stage.agent = stage.project.start_agent()
    stage.fail(["read-only", "readonly"])
    stage.remount("out", "rw")


def locked_destination(stage: Stage) -> None:
    stage.start(["keyed"])
    stage.settle()
    with contextlib.closing(sqlite3.connect(stage.project / "out/data.db", isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        stage.fail(["locked"])
        stage.check_untouched()


def pipe_that_nobody_reads(stage: Stage) -> None:
    stage.start(["keyed"], every="1ms")
    stage.project.stop(stage.agent)
    stage.agent = stage.project.start_agent(stdout=subprocess.PIPE)
    eventually("runs go on", lambda: stage.project.log("SELECT * FROM runs WHERE id > 2500"), seconds=300)
    threading.Thread(target=stage.agent.stdout.read, daemon=True).start()
    eventually("the agent says that it dropped lines", lambda: "nothing was reading" in stage.project.output)


def locked_run_log(stage: Stage) -> None:
    stage.start(["keyed"])
    stage.settle()
    with contextlib.closing(
        sqlite3.connect(stage.project / ".freshet/runs.db", isolation_level=None, timeout=60)
    ) as other:
        other.execute("BEGIN IMMEDIATE")
        eventually("the agent says so", lambda: "can't write the run log" in stage.project.output)
        stage.pause()
        stage.sources.advance()
        stage.settle()
    eventually("the pause is logged", stage.is_paused)


def reader_that_never_ends(stage: Stage) -> None:
    stage.start(["keyed"])
    stage.settle()
    for database in ["out/data.db", ".freshet/runs.db"]:
        reader = stage.mounts.enter_context(contextlib.closing(sqlite3.connect(stage.project / database)))
        reader.executescript("BEGIN; SELECT * FROM sqlite_master")


def deleted_run_log(stage: Stage) -> None:
    """With no run due, only the loss itself can prompt the agent."""
    stage.start(["keyed"], every="1h")
    stage.settle()
    stage.pause()
    (stage.project / ".freshet/runs.db").unlink()
    eventually("a new log has the agent's plans", stage.is_paused)
    stage.project.configure(stage.jobs, defaults={"every": "100ms"})


def deleted_state_folder(stage: Stage) -> None:
    stage.start(["keyed", "file", "manifest"])
    stage.settle()
    stage.pause()
    (stage.project / ".freshet").rename(stage.project / "old-state")
    shutil.rmtree(stage.project / "old-state", ignore_errors=True)
    eventually("commands find the agent again", lambda: stage.project.status()["agent"]["pid"] == stage.agent.pid)
    check(stage.is_paused(), "the new log has the agent's plans")
    check(stage.project.freshet("agent").returncode == 2, "a second agent is still refused")
    before = stage.sources.tree(1).keys()
    # A run with the old list and the new files would rewrite them all, which makes them freshet's again.
    with stage.between_runs():
        stage.sources.advance()
    eventually(
        "the new files land", lambda: stage.project.files("out/manifest").items() >= stage.sources.tree(2).items()
    )
    stage.project.sync("manifest")
    check(before <= stage.project.files("out/manifest").keys(), "no file goes that is no longer known to be freshet's")
    del stage.jobs["manifest"]


def damage(stage: Stage, offset: int) -> bytes:
    rubbish = b"rubbish!" * 2048
    with open(stage.project / ".freshet/runs.db", "r+b") as log:
        log.seek(offset)
        log.write(rubbish)
    return rubbish


def is_set_aside(stage: Stage, rubbish: bytes) -> bool:
    return any(rubbish in path.read_bytes() for path in (stage.project / ".freshet").glob("runs.db.damaged-*Z"))


def run_log_overwritten_in_use(stage: Stage) -> None:
    stage.start(["keyed"])
    stage.settle()
    stage.pause()
    stage.project.stop(stage.agent)
    stage.agent = stage.project.start_agent()
    rubbish = damage(stage, 0)
    eventually("the damaged log is set aside", lambda: is_set_aside(stage, rubbish))
    eventually("a new log has the agent's plans", stage.is_paused)


def run_log_damaged_in_its_history(stage: Stage) -> None:
    stage.start(["keyed"])
    stage.settle()
    stage.project.stop(stage.agent)
    with contextlib.closing(sqlite3.connect(stage.project / ".freshet/runs.db")) as log, log:
        for _ in range(12):
            log.execute(
                "INSERT INTO runs (job, cause, state, session, queued_at, started_at, finished_at) "
                "SELECT job, cause, state, session, queued_at, started_at, finished_at FROM runs"
            )
    rubbish = damage(stage, (stage.project / ".freshet/runs.db").stat().st_size // 8192 * 4096)
    stage.agent = stage.project.start_agent()
    check(is_set_aside(stage, rubbish), "the damaged log is set aside")


def damaged_ledger(stage: Stage) -> None:
    stage.start(["keyed", "file"])
    stage.settle()
    stage.project.stop(stage.agent)
    stage.project.write(".freshet/files.db", "rubbish!" * 2048)
    stage.agent = stage.project.start_agent()


def destination_swapped_for_its_backup(stage: Stage) -> None:
    """The source doesn't change after the swap, so a remembered validator or cursor would hide the loss."""
    stage.start(["keyed", "keyless", "cursor", "paged", "each"], every="500ms")
    stage.settle()
    database, backup = stage.project / "out/data.db", stage.project / "backup.db"
    subprocess.run(["sqlite3", database, f".backup {backup}"], check=True)
    for restore in [
        lambda: shutil.copy(backup, database),
        lambda: os.replace(shutil.copy(backup, stage.project / "out/copy.db"), database),
        lambda: subprocess.run(["sqlite3", database, ".timeout 60000", f".restore {backup}"], check=True),
        database.unlink,
    ]:
        stage.sources.advance()
        stage.settle()
        # No program can make it safe to overwrite a database in the middle of a write.
        with stage.between_runs():
            # On a slow machine this trial's own reading can outlast a commit, and then the next run empties the log.
            stage.project.sync("keyed")
            restore()
        stage.settle()


MOUNTING = [full_destination_disk, full_state_disk, full_state_disk_with_no_agent, read_only_destination]
OTHERS = [
    locked_destination,
    pipe_that_nobody_reads,
    locked_run_log,
    reader_that_never_ends,
    deleted_run_log,
    deleted_state_folder,
    run_log_overwritten_in_use,
    run_log_damaged_in_its_history,
    damaged_ledger,
    destination_swapped_for_its_backup,
]
SLOW = [locked_destination, pipe_that_nobody_reads]
