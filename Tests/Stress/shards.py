"""Shards that write to one PostgreSQL, amid KILLs, freezes, a change of their number and restarts of the database."""

import collections
import contextlib
import itertools
import json
import random
import signal
import subprocess
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from pathlib import Path

from ledger import Ledger
from postgres import PASSWORD, Postgres, postgres
from project import SEED, Project, check, eventually
from upstream import Exchange, serving

CURSOR = {"key": "id", "cursor": {"field": "version", "param": "since"}}
WHOLE = {"key": "id", "delete_missing": True}
PAGES = {"pages": {"by": "last", "path": "id", "param": "after"}}

# How many of every twenty jobs are of each kind.
KINDS = {
    "cursor": (10, CURSOR),
    "cursorkept": (2, CURSOR | {"history": True}),
    "cursorpaged": (2, CURSOR | PAGES),
    "paged": (2, WHOLE | PAGES),
    "whole": (1, WHOLE),
    "wholekept": (1, WHOLE | {"history": True}),
    "keyless": (2, {}),
}
ROWS, PAGE = 24, 10

# What freshet remarks on a run.
FENCED = "the table's state changed during the run"
ENDED = "it ended the session of another agent"
REMARKS = "coalesce(output, '') || coalesce(warnings, '')"


def run(quick: bool) -> None:
    dice = random.Random(SEED)
    count, every = (60, 1) if quick else (300, 3)
    mix = [kind for kind, (share, _) in KINDS.items() for _ in range(share)]
    kinds = {f"{kind}_{number}": KINDS[kind][1] for number, kind in zip(range(count), itertools.cycle(mix))}
    source = Source(kinds)
    with postgres(wal_level="replica") as server, Project() as project, serving(source.answer) as address:
        shared = {"database": server.url, "headers": {"X-Agent": "${PGAPPNAME}"}, "max_delete": "100%"}
        shared |= {"every": f"{every}s", "backoff": "500ms..2s"}
        jobs = {name: job | shared | {"from": f"{address}/{name}", "table": name} for name, job in kinds.items()}
        fleet = Fleet(project, server, source, jobs, dice)
        with source.changing(rate=count / every / 2):
            fleet.begin(3)
            for scene in fleet.scenes(quick):
                scene()
                time.sleep(dice.uniform(0, every / 3))
            fleet.check_split()
        fleet.finish()


class Source:
    """A table for each job. Every change takes the next version, and a removed row never comes back."""

    def __init__(self, jobs: dict):
        self.jobs, self.dice, self.lock = jobs, random.Random(SEED), threading.Lock()
        self.version = ROWS
        self.tables = {name: {key: key for key in range(1, ROWS + 1)} for name in jobs}
        # By agent: the job and the cursor of each request, and what to do before a reply is sent.
        self.asked = collections.defaultdict(list)
        self.traps: dict[str, Callable[[Exchange], bool]] = {}

    def change(self, name: str, key: int | None = None) -> int:
        with self.lock:
            rows, roll = self.tables[name], self.dice.random()
            self.version += 1
            if key is None and roll < 0.2:
                rows[self.version] = self.version
                # A cursor can't tell of a removal.
                if "cursor" not in self.jobs[name]:
                    del rows[self.dice.choice(list(rows)[1:-1])]
            else:
                rows[key or self.dice.choice(list(rows))] = self.version
            return self.version

    @contextlib.contextmanager
    def changing(self, rate: float):
        def work() -> None:
            while not is_over.wait(1 / rate):
                self.change(self.dice.choice(list(self.jobs)))

        is_over, thread = threading.Event(), threading.Thread(target=work)
        thread.start()
        try:
            yield
        finally:
            is_over.set()
            thread.join()

    def records(self, name: str) -> list[dict]:
        with self.lock:
            rows = list(self.tables[name].items())
        return [{"id": key, "version": version, "text": f"v{version}"} for key, version in rows]

    def answer(self, exchange: Exchange) -> None:
        (name,), agent = exchange.route, exchange.headers["X-Agent"]
        since, after = (int(exchange.parameters.get(each, 0)) for each in ("since", "after"))
        self.asked[agent].append((name, since))
        trap = self.traps.get(agent)
        if trap and not after:
            # So that the run which is caught has something to write.
            self.change(name, key=1)
        records = [record for record in self.records(name) if record["version"] >= since and record["id"] > after]
        if trap and trap(exchange):
            self.traps.pop(agent, None)
        exchange.reply(records[:PAGE] if "pages" in self.jobs[name] else records)


@dataclass
class Agent:
    name: str
    shard: int
    folder: str
    process: subprocess.Popen
    # The cursors that were stored when it started, if its state folder was empty.
    cursors: dict
    freezes: list = field(default_factory=list)

    def freeze(self) -> None:
        self.process.send_signal(signal.SIGSTOP)
        self.freezes.append([time.time(), float("inf")])
        threads = Path(f"/proc/{self.process.pid}/task")
        eventually(
            f"{self.name} stands still",
            lambda: all(path.read_text().rpartition(")")[2].split()[0] in "TZ" for path in threads.glob("*/stat")),
        )

    def thaw(self) -> None:
        self.process.send_signal(signal.SIGCONT)
        self.freezes[-1][1] = time.time()


class Fleet:
    """Does what an orchestrator would, on a bad day. Each folder stands for a machine."""

    def __init__(self, project: Project, server: Postgres, source: Source, jobs: dict, dice: random.Random):
        self.project, self.server, self.source, self.jobs, self.dice = project, server, source, jobs, dice
        self.ledger = Ledger(server)
        self.size, self.serving, self.agents, self.outages = 0, {}, [], []
        self.counts = collections.Counter()

    def scenes(self, quick: bool) -> list[Callable[[], None]]:
        kinds = [self.dice.choice(["paged", "cursorpaged"]), "cursor"] if quick else [*KINDS, "cursor"]
        scenes = [partial(self.freeze_after_read, kind) for kind in kinds]
        scenes += [self.freeze_in_commit] * (1 if quick else 4) + [self.freeze_anywhere] * (0 if quick else 3)
        scenes += [partial(self.kill, moves) for moves in (False, True)] * (1 if quick else 15)
        scenes += [self.move_and_return] * (1 if quick else 3)
        scenes += [partial(self.restart_database, immediately) for immediately in (False, True)] * (1 if quick else 2)
        self.dice.shuffle(scenes)
        scenes.insert(self.dice.randrange(len(scenes) // 2, len(scenes)), partial(self.resize, 4))
        return scenes

    def begin(self, size: int) -> None:
        self.size = size
        for shard in range(size):
            self.start(shard)
        eventually("every job has its table", lambda: self.jobs.keys() <= self.server.tables("public").keys())
        self.check_split()

    def start(self, shard: int, folder: str | None = None) -> Agent:
        name = f"agent-{len(self.agents):03}"
        cursors = self.ledger.cursors() if not folder and len(self.agents) >= 3 else {}
        if not folder:
            folder = f"machine-{len(self.agents):03}"
            self.project.write(f"{folder}/freshet.yaml", json.dumps({"jobs": self.jobs}))
        environment = {"PASSWORD": PASSWORD, "PGAPPNAME": name, "FRESHET_SHARD": f"{shard}/{self.size}"}
        process = self.project.start("agent", "-c", f"{folder}/freshet.yaml", environment=environment)
        self.serving[shard] = Agent(name, shard, folder, process, cursors)
        self.agents.append(self.serving[shard])
        return self.serving[shard]

    def pick(self) -> Agent:
        agent = self.serving[self.dice.randrange(self.size)]
        self.await_work(agent)
        return agent

    def await_work(self, agent: Agent) -> None:
        above = self.source.version
        eventually(
            f"{agent.name} commits",
            lambda: agent.process.poll() is not None or self.ledger.has_written(agent.name, above=above),
        )
        check(agent.process.poll() is None, f"{agent.name} is alive")

    def await_newer(self, agent: Agent, job: str) -> None:
        """Until it has stored a change to the first row, which a stale read would undo."""
        version = self.source.change(job, key=1)
        eventually(f"{agent.name} takes over {job}", lambda: self.ledger.has_written(agent.name, job, version - 1))

    def catch(self, agent: Agent, is_wanted: Callable[[str, dict], bool], action: Callable[[], None]) -> str:
        """Acts when a reply is made but not yet sent. Returns the job."""
        caught, once = [], threading.Lock()

        def trap(exchange: Exchange) -> bool:
            if not is_wanted(exchange.route[0], exchange.parameters) or not once.acquire(blocking=False):
                return False
            action()
            caught.append(exchange.route[0])
            return True

        self.source.traps[agent.name] = trap
        return eventually(f"{agent.name} is caught in a read", lambda: caught)[0]

    def owner(self, kinds: list[str]) -> Agent:
        """Hashing may leave a shard with no job of a rare kind."""

        def has_one(agent: Agent) -> bool:
            return any(job.split("_")[0] in kinds for job, _ in self.source.asked[agent.name])

        return self.dice.choice(eventually(f"{kinds} runs", lambda: list(filter(has_one, self.serving.values()))))

    def kill(self, moves: bool) -> None:
        agent = self.pick()
        time.sleep(self.dice.uniform(0, 0.2))
        self.end(agent)
        self.start(agent.shard, None if moves else agent.folder)

    def end(self, agent: Agent) -> None:
        agent.process.kill()
        check(agent.process.wait() == -signal.SIGKILL, f"{agent.name} was alive until its KILL")
        self.counts["KILLs"] += 1

    def move_and_return(self) -> None:
        """The shard comes back to a state folder with saved pages that are older than the table."""
        old = self.owner(["paged"])
        job = self.catch(old, lambda job, query: job.startswith("paged") and "after" in query, partial(self.end, old))
        between = self.start(old.shard)
        self.await_newer(between, job)
        self.end(between)
        back = self.start(old.shard, old.folder)
        eventually(f"{back.name} reads {job}", lambda: job in dict(self.source.asked[back.name]))
        self.await_newer(back, job)

    def freeze_after_read(self, kind: str) -> None:
        old = self.owner([kind])
        job = self.catch(old, lambda job, query: job.split("_")[0] == kind and "after" not in query, old.freeze)
        caught = self.log(old, f"SELECT max(id) FROM runs WHERE job = '{job}'")[0][0]
        self.replace(old, [job])
        state, remarks = self.log(old, f"SELECT state, {REMARKS} FROM runs WHERE id = {caught}")[0]
        check(state == "interrupted" and FENCED in remarks, f"{old.name}'s stale run of {job} is fenced: {state}")
        self.counts["freezes between a read and its commit"] += 1

    def freeze_in_commit(self) -> None:
        old = self.pick()

        def is_caught() -> bool:
            old.freeze()
            if self.committing(old):
                return True
            old.thaw()
            return False

        eventually(f"{old.name} is caught in a commit", is_caught)
        self.replace(old, [], lambda: not self.committing(old))
        self.counts["freezes inside a commit"] += 1

    def committing(self, agent: Agent) -> bool:
        """Whether it holds a table's lock, has written, and has not sent COMMIT."""
        sessions = f"""SELECT 1 FROM pg_stat_activity JOIN pg_locks USING (pid)
            WHERE application_name = '{agent.name}' AND locktype = 'advisory' AND mode = 'ExclusiveLock'
              AND backend_xid IS NOT NULL AND wait_event = 'ClientRead';"""
        # Twice, since a COMMIT may be on its way.
        return all(self.server.sql(sessions) for _ in range(2))

    def freeze_anywhere(self) -> None:
        old = self.pick()
        time.sleep(self.dice.uniform(0, 0.5))
        old.freeze()
        self.replace(old, [])
        self.counts["freezes at any moment"] += 1

    def replace(self, old: Agent, jobs: list[str], is_free: Callable[[], bool] = lambda: True) -> None:
        new = self.start(old.shard)
        eventually(f"{new.name} ends the sessions of {old.name}", is_free)
        for job in jobs:
            self.await_newer(new, job)
        self.await_work(new)
        old.thaw()
        for agent in (old, new):
            self.await_work(agent)
        time.sleep(self.dice.uniform(0.5, 1.5))
        self.project.stop(old.process)

    def resize(self, size: int) -> None:
        old, self.size = list(self.serving.values()), size
        for shard in range(size):
            self.await_work(self.start(shard))
        for agent in old:
            self.await_work(agent)
            self.project.stop(agent.process)

    def restart_database(self, immediately: bool) -> None:
        self.pick()
        began = time.time()
        self.server.stop(immediately)
        time.sleep(self.dice.uniform(0, 1))
        self.server.start()
        self.outages.append((began, time.time()))
        for agent in self.serving.values():
            self.await_work(agent)
        self.counts["immediate restarts" if immediately else "restarts"] += 1

    def check_split(self) -> None:
        def shares() -> list[str]:
            return sorted(job for agent in self.serving.values() for job in dict(self.source.asked[agent.name]))

        eventually("every job runs", lambda: set(shares()) == self.jobs.keys())
        check(shares() == sorted(self.jobs), f"each job runs in just one of {self.size} shards")

    def behind(self) -> list[str]:
        tables = self.server.tables("public")
        return [job for job in self.jobs if sorted(tables[job], key=lambda row: row["id"]) != self.source.records(job)]

    def finish(self) -> None:
        with contextlib.suppress(AssertionError):
            eventually("the agents catch up", lambda: not self.behind())
        for agent in self.serving.values():
            self.project.stop(agent.process)
        machines = {agent.folder: agent for agent in self.agents}.values()

        def remarked(words: str, condition: str = "true") -> int:
            query = f"SELECT {REMARKS} FROM runs WHERE {condition}"
            return sum(remarks.count(words) for agent in machines for (remarks,) in self.log(agent, query))

        fenced, ended = remarked(FENCED, "state = 'interrupted'"), remarked(ENDED)
        print(f"  {len(self.jobs)} jobs, {len(self.agents)} agents, 3 shards and then {self.size}")
        print("  " + ", ".join(f"{name}: {count}" for name, count in sorted(self.counts.items())))
        print(f"  fenced runs: {fenced:,}, ended sessions: {ended}")
        commits, writes = self.ledger.prove(self.jobs)
        print(f"  no row or cursor went back in {commits:,} commits of {writes:,} writes")
        check(not self.behind(), f"every table equals its source, but not {self.behind()}")
        check(fenced and ended, "runs were fenced, and sessions ended")
        print(f"  {self.check_cursors():,} first reads on an empty state folder went on from the stored cursor")
        print(f"  {sum(map(self.check_failures, machines)):,} runs failed, each in a restart or its agent's freeze")
        check(PASSWORD not in self.project.output, "the password is never shown")

    def check_cursors(self) -> int:
        firsts = set()
        for agent in self.agents:
            for job, since in self.source.asked[agent.name]:
                if stored := agent.cursors.get(job):
                    check(since >= stored, f"{agent.name} asks for {job} from {stored} or later, not {since}")
                    firsts.add((agent.name, job))
        check(firsts, "some agent went on from another's cursors")
        return len(firsts)

    def check_failures(self, machine: Agent) -> int:
        freezes = [span for agent in self.agents if agent.folder == machine.folder for span in agent.freezes]
        query = "SELECT runs.job, started_at, failed_at, kind, message FROM failures JOIN runs ON id = run_id"
        failures = self.log(machine, query)
        for job, *times, kind, message in failures:
            began, failed = (datetime.fromisoformat(each).timestamp() for each in times)
            is_excused = any(began <= end and start <= failed + 0.001 for start, end in self.outages + freezes)
            check(is_excused and kind == "network", f"{job} on {machine.folder} doesn't fail as {kind}: {message}")
        return len(failures)

    def log(self, agent: Agent, query: str) -> list:
        return self.project.query(query, f"{agent.folder}/.freshet/runs.db")
