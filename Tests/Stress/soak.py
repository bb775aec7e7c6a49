"""One agent, for many runs, against a server that misbehaves, while it is reloaded, paused and cancelled."""

import collections
import contextlib
import os
import random
import signal
import socket
import statistics
import struct
import time
from pathlib import Path

from neighbours import Neighbours
from project import SEED, Project, check, children, eventually, figure
from sources import Sources
from upstream import serving

FAULTS = {"reset": 0.002, "cut": 0.002, "error": 0.002, "page": 0.002, "stall": 0.0004, "throttle": 0.0004}
# How much each may grow from the second fifth of the runs to the last, and how high it may ever be.
BOUNDS = {
    "memory, MiB": (3, 64),
    # Each of 12 HTTP clients keeps a connection to each of 3 origins, and each of 5 databases takes 3.
    "descriptors": (6, 130),
    "threads": (4, 48),
    "WAL, MiB": (1, 12),
    "state, MiB": (2, 24),
}


class Weather:
    """Decides which replies go wrong, and how."""

    def __init__(self, sources: Sources, scale: float):
        self.sources, self.scale, self.dice, self.seen = sources, scale, random.Random(SEED), collections.Counter()

    def answer(self, exchange) -> None:
        fault = next((name for name, share in FAULTS.items() if self.dice.random() < share * self.scale), None)
        self.seen[fault] += 1
        if fault == "reset":
            exchange.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            os.close(exchange.connection.detach())
            exchange.close_connection = True
        elif fault == "error":
            exchange.reply(b"sorry", self.dice.choice([500, 502, 404, 401]))
        elif fault == "throttle":
            exchange.reply(b"slow down", 429, {"Retry-After": "0.1"})
        elif fault == "page" and exchange.route[0] not in ("files", "large"):
            exchange.reply(b"<html>Down for maintenance</html>", headers={"Content-Type": "text/html"})
        else:
            exchange.reply(self.sources.body(exchange), share=0.5 if fault in ("cut", "stall") else 1)
            if fault == "stall":
                exchange.rfile.read(1)


def run(quick: bool) -> None:
    dice, total = random.Random(SEED), 600 if quick else int(os.environ.get("RUNS", "50000"))
    with (
        Project() as project,
        serving(lambda exchange: weather.answer(exchange)) as address,
        (neighbours := Neighbours(project, quick)).running(),
    ):
        sources = Sources(project, size=20)
        weather = Weather(sources, scale=4 if quick else 1)
        jobs = sources.jobs(address)
        jobs["keyed"] |= {"history": False, "on_change": "sleep 9 & true", "on_failure": {"post": f"{address}/hook"}}
        jobs["each"] |= {"after": "keyed"}
        for name, job in jobs.items():
            job |= {"every": "2s", "timeout": "60s"} if name in ("rsync", "rclone", "filtered", "bare") else {}
        (project / "out").mkdir()
        sources.advance()

        def configure(timeout: str = "1s") -> None:
            # The guard is off since a source can move on by many versions while its job is paused.
            defaults = {"every": "1ms..5ms", "backoff": "5ms..50ms", "timeout": timeout, "max_delete": "100%"}
            passing = {f"passing-{dice.randrange(10**9)}": {"run": "sleep 0.05", "every": "1h"}}
            project.configure(jobs | passing | neighbours.jobs(), keep="10s", defaults=defaults)

        configure()
        agent = project.start_agent()
        watch, meddled = Watch(project, agent.pid), collections.Counter()
        while watch.count < total or not neighbours.has_had_effect():
            check(agent.poll() is None, "the agent lives")
            sources.advance()
            meddled[meddle(project, agent, dice, dice.choice(list(jobs)), configure)] += 1
            watch.look()
            time.sleep(0.05 if quick else 0.25)

        weather.scale = 0
        neighbours.is_over.set()
        configure(timeout="60s")
        neighbours.await_recovery()
        sources.await_copies(jobs)
        project.stop(agent)
        print(
            f"  {watch.count:,} runs: {dict(watch.states)}\n  replies: {dict(weather.seen)}\n  meddling: {dict(meddled)}"
        )
        check(quick or all(weather.seen[fault] for fault in FAULTS), "every fault was served")
        check(watch.states["changed"] + watch.states["unchanged"] > watch.count / 2, "most runs succeed")
        watch.conclude(quick)
        neighbours.conclude()


def meddle(project: Project, agent, dice: random.Random, job: str, configure) -> str:
    act = dice.choice(["reload", "broken config", "HUP", "pause", "cancel", "sync", "status"])
    if act == "broken config":
        start = (project / "output.log").stat().st_size
        project.write("freshet.yaml", "jobs: [")
        eventually(
            "the agent refuses it", lambda: b"config is invalid" in (project / "output.log").read_bytes()[start:]
        )
    if act in ("reload", "broken config"):
        configure()
    elif act == "HUP":
        agent.send_signal(signal.SIGHUP)
    else:
        for command in [act, "resume"] if act == "pause" else [act]:
            done = project.freshet(command, job)
            check(done.returncode in ([0, 1] if act == "sync" else [0]), f"`{command}` works: {done.stderr}")
    return act


class Watch:
    """Follows the run log and the agent's use of the machine."""

    def __init__(self, project: Project, pid: int):
        self.project, self.pid, self.zombies = project, pid, set()
        self.runs, self.states, self.samples = {}, collections.Counter(), []

    @property
    def count(self) -> int:
        return len(self.runs)

    def look(self) -> None:
        rows = self.project.log("SELECT id, job, state, started_at, finished_at FROM runs")
        check(sum(state == "running" for _, _, state, _, _ in rows) <= 3, "at most three jobs run at once")
        for id, job, state, start, end in rows:
            if end and id not in self.runs:
                self.runs[id] = (job, start, end)
                self.states[state] += 1
        zombies = {pid for pid, state in children(self.pid).items() if state == "Z"}
        for pid in zombies & self.zombies:
            eventually(f"the zombie {pid} is reaped", lambda: pid not in children(self.pid), seconds=20)
        self.zombies = zombies
        sizes = collections.Counter()
        # Unlike `rglob`, this passes over a folder that goes while it looks.
        found = [Path(top, name) for top, folders, files in os.walk(self.project / ".freshet") for name in folders + files]
        for path in [*found, self.project / "out/data.db-wal"]:
            with contextlib.suppress(FileNotFoundError):
                sizes["wal" if path.name.endswith("-wal") else "state"] += path.stat().st_size / 2**20
        self.samples.append(
            [
                figure(self.pid, "VmRSS") / 1024,
                len(os.listdir(f"/proc/{self.pid}/fd")),
                figure(self.pid, "Threads"),
                sizes["wal"],
                sizes["state"],
            ]
        )

    def conclude(self, quick: bool) -> None:
        edges = [
            (at, step, job)
            for job, start, end in self.runs.values()
            if start < end
            for at, step in [(start, 1), (end, -1)]
        ]
        running = collections.Counter()
        for _, step, job in sorted(edges):
            running[job] += step
            check(
                running.total() <= 3 and running[job] <= 1,
                f"no more than three runs overlap, none of one job: {running}",
            )
        fifth = max(1, len(self.samples) // 5)
        for values, (name, (growth, ceiling)) in zip(zip(*self.samples), BOUNDS.items()):
            early, late = statistics.median(values[fifth : 2 * fifth]), statistics.median(values[-fifth:])
            print(f"  {name}: {early:.1f} early, {late:.1f} late, {max(values):.1f} at most")
            # A short trial ends before caches and logs have reached their size, and may be of a sanitized build.
            check(quick or late - early <= growth, f"{name} stays flat")
            check(max(values) <= ceiling or (quick and name.startswith("memory")), f"{name} stays under {ceiling}")
