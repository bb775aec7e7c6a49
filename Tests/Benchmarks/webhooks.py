"""From a webhook to the committed row, and what a flood of calls costs."""

import contextlib
import http.client
import sqlite3
import statistics
import subprocess
import time
from pathlib import Path

from agent import agent, memory, number
from harness import SCRATCH, check, empty
from servers import free_port, nginx

CALLS = 40
FLOOD_SECONDS = 10


def call(port: int) -> None:
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
        connection.request("POST", "/hooks/rows", "{}", {"Authorization": "Bearer secret"})
        check(connection.getresponse().status == 202, "the call is accepted")


def await_row(database: Path, version: int) -> None:
    deadline = time.monotonic() + 30
    with contextlib.closing(sqlite3.connect(database)) as data:
        while data.execute("SELECT version FROM rows").fetchall() != [(version,)]:
            check(time.monotonic() < deadline, "the row arrives")
            time.sleep(0.0005)


def run(binary: Path) -> None:
    root, folder, port = empty(SCRATCH / "hooked-source"), empty(SCRATCH / "hooked"), free_port()
    versions = iter(range(1_000_000))

    def publish() -> int:
        version = next(versions)
        # nginx makes its ETag from the second and the size.
        (root / "rows.json").write_text(f'[{{"id": 1, "version": {version}}}]' + " " * version)
        return version

    def delay(start) -> float:
        # Only a call that comes within a second of the last has to wait.
        time.sleep(1.1)
        version, began = publish(), time.monotonic()
        start()
        await_row(folder / "data.db", version)
        return (time.monotonic() - began) * 1000

    def sync() -> None:
        subprocess.run([binary, "sync"], cwd=folder, check=True, capture_output=True)

    publish()
    with nginx(root) as (address, _):
        job = f"{{from: '{address}/rows.json', table: rows, key: id, every: 1h..1d, webhook: secret}}"
        (folder / "freshet.yaml").write_text(f"listen: {port}\njobs:\n  rows: {job}\n")
        sync()
        with agent(binary, folder) as (process, _):
            rounds = [(delay(lambda: call(port)), delay(sync)) for _ in range(CALLS)]
            hooked = "SELECT count(*) FROM runs WHERE cause = 'webhook'"
            check(number(folder, hooked) == CALLS, "each call makes one run")
            calls, before, end = 0, memory(process.pid), time.monotonic() + FLOOD_SECONDS
            while time.monotonic() < end:
                call(port)
                calls += 1
            time.sleep(1.5)
            runs, growth = number(folder, hooked) - CALLS, memory(process.pid) - before
    print("\n| Until the row is committed | Median | Worst |\n|---|--:|--:|")
    for name, delays in zip(["From a webhook", "From starting `freshet sync`"], zip(*rounds, strict=True), strict=True):
        print(f"| {name} | {statistics.median(delays):.0f} ms | {max(delays):.0f} ms |")
    print(f"\n{calls:,} calls in {FLOOD_SECONDS} s made {runs} runs, and memory grew by {growth:.1f} MiB.")
