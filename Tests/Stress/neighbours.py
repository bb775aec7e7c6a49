"""Bad neighbours for the soak: a database that is locked, an origin that stalls and a hook that is slow.

Beside them runs a healthy job, whose lateness is measured.
"""

import contextlib
import itertools
import sqlite3
import statistics
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

from project import Project, check, eventually
from upstream import Exchange, serving

INTERVAL = 0.25
LATENESS_BOUND = 5
LOCKED = [f"locked-{number}" for number in range(6)]
STALLING = [f"stalling-{number}" for number in range(6)]


class Neighbours:
    """Their trouble comes in spells, and each spell outlasts the patience with a lock unless the trial is quick."""

    def __init__(self, project: Project, quick: bool) -> None:
        self.project, self.quick = project, quick
        self.spell, self.calm = (8, 3) if quick else (25, 25)
        self.is_troubled, self.is_over = threading.Event(), threading.Event()
        self.versions, self.spells, self.stalls = itertools.count(), 0, 0
        self.healthy_runs, self.yields, self.causes, self.backlog = {}, set(), set(), 0

    def answer(self, exchange: Exchange) -> None:
        if exchange.route[0] == "stalling" and self.is_troubled.is_set():
            self.stalls += 1
            while self.is_troubled.is_set():
                time.sleep(0.05)
        exchange.reply([{"id": 1, "version": next(self.versions)}])

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        with serving(self.answer) as self.good, serving(self.answer) as self.bad, ThreadPoolExecutor() as pool:
            self.trouble = pool.submit(self.make_trouble)
            try:
                yield
            finally:
                self.is_over.set()
            self.trouble.result()

    def make_trouble(self) -> None:
        while self.watch(self.calm if self.spells else 1):
            if not (self.project / "locked.db").exists():
                continue
            with contextlib.closing(sqlite3.connect(self.project / "locked.db", timeout=60)) as database:
                database.execute("BEGIN IMMEDIATE")
                self.spells += 1
                (self.project / "trouble").touch()
                self.is_troubled.set()
                self.watch(self.spell)
                self.is_troubled.clear()
                (self.project / "trouble").unlink()

    def watch(self, seconds: float) -> bool:
        """Returns whether the trial goes on. It looks often enough that no run is pruned unseen."""
        end = time.monotonic() + seconds
        while time.monotonic() < end and not self.is_over.wait(0.5):
            if self.spells:
                self.look()
        return not self.is_over.is_set()

    def jobs(self) -> dict:
        def table(name: str, address: str, database: str, **keys: object) -> dict:
            pace = {"every": "1s", "backoff": "500ms..2s", "timeout": "20s"}
            return {"from": address, "table": name, "key": "id", "database": database} | pace | keys

        # On a busy machine the job itself may run only once a second, and its hook has to be slower.
        slow = f"test ! -e trouble || sleep {self.spell if self.quick else 1}"
        healthy = {"every": INTERVAL, "on_success": {"post": f"{self.good}/hook"}}
        return (
            {name: table(name, f"{self.good}/locked", "locked.db") for name in LOCKED}
            | {name: table(name, f"{self.bad}/stalling", "near.db") for name in STALLING}
            | {"hooked": {"run": "true", "every": "500ms", "on_change": slow}}
            | {"healthy": table("healthy", f"{self.good}/healthy", "near.db", **healthy)}
        )

    def look(self) -> None:
        log = self.project.log
        for run, *times in log("SELECT id, started_at, finished_at FROM runs WHERE job = 'healthy' AND seconds >= 0"):
            self.healthy_runs[run] = [datetime.fromisoformat(text.removesuffix("Z")) for text in times]
        self.yields |= set(log("SELECT id FROM runs WHERE warnings LIKE '%gave its session%'"))
        self.causes |= set(log("SELECT kind FROM failures WHERE job LIKE 'locked-%' OR job LIKE 'stalling-%'"))
        self.backlog = max(self.backlog, log("SELECT count(*) FROM pending_hooks WHERE job = 'hooked'")[0][0])

    def has_had_effect(self) -> bool:
        if self.trouble.done():
            self.trouble.result()
        is_felt = self.stalls > 0 and self.backlog > 3
        check(is_felt or self.spells < 30, "the trouble stalls requests and backs up hooks")
        return is_felt and (self.spells > 1 or not self.is_troubled.is_set())

    def await_recovery(self) -> None:
        failing = f"SELECT 1 FROM job_status WHERE health = 'failing' AND job IN {(*LOCKED, *STALLING)}"
        eventually("the bad neighbours recover", lambda: not self.project.log(failing))

    def conclude(self) -> None:
        runs = [times for _, times in sorted(self.healthy_runs.items())]
        late = sorted((after[0] - before[1]).total_seconds() - INTERVAL for before, after in itertools.pairwise(runs))
        print(
            f"  {self.spells} spells of trouble, {self.stalls} stalled requests, {len(self.yields)} runs that gave way,"
            f" up to {self.backlog} slow hooks waiting\n"
            f"  lateness of the healthy job, in {len(runs):,} runs: {statistics.median(late):.3f} s median,"
            f" {late[len(late) * 99 // 100]:.2f} s at the 99th percentile, {late[-1]:.2f} s at most"
        )
        check(self.quick or self.causes >= {("storage",), ("timeout",)}, f"both troubles failed runs: {self.causes}")
        # A quick trial shares its machine with all the other tests, so there it only has to get through.
        check(self.quick or late[-1] <= LATENESS_BOUND, f"the healthy job is never {LATENESS_BOUND} s late")
