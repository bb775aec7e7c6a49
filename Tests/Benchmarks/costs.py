"""Shapes of work at one and at ten times the size, to show that cost grows no faster than the work."""

import json
import random
import resource
import shutil
import statistics
import subprocess
import threading
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from harness import ROUNDS, SCRATCH, check, empty

LINEAR, FLAT = 13, 1.3


@dataclass
class Stage:
    """A folder in which a shape readies the one `sync` that is measured."""

    binary: Path
    folder: Path

    def configure(self, **jobs: dict) -> None:
        (self.folder / "freshet.yaml").write_text(json.dumps({"jobs": jobs}))

    def write(self, name: str, header: list[str], rows) -> None:
        with open(self.folder / name, "w") as file:
            file.write(",".join(header) + "\n")
            file.writelines(",".join(map(str, row)) + "\n" for row in rows)

    def sync(self, *jobs: str) -> tuple[int, int, int]:
        done = subprocess.run(
            [self.binary, "sync", "--json", *jobs], cwd=self.folder, capture_output=True, text=True, check=False
        )
        check(done.returncode == 0, f"the sync succeeds: {done.stderr}")
        runs = json.loads(done.stdout)
        return tuple(sum(run[count] for run in runs) for count in ("added", "updated", "removed"))


def uuid_rows(count: int) -> list[list]:
    dice = random.Random(1)
    return [[uuid.UUID(int=dice.getrandbits(128)), number, f"note {number}"] for number in range(count)]


def parents(stage: Stage, count: int) -> tuple:
    stage.write("parents.csv", ["id", "side"], ([number, number % 2] for number in range(count)))
    for side in (0, 1):
        stage.write(f"side-{side}.csv", ["value"], [[side]])
    stage.configure(parents={"from": "parents.csv", "table": "parents"})
    stage.sync()
    stage.configure(j={"from": "side-{side}.csv", "each": "SELECT id, side FROM parents", "table": "t", "key": "id"})
    return count, 0, 0


def new_columns(stage: Stage, count: int) -> tuple:
    stage.configure(j={"from": "a.csv", "table": "t", "key": "id"})
    stage.write("a.csv", ["id", "first"], ([row, 1] for row in range(100)))
    stage.sync()
    names = [f"c{number}" for number in range(count)]
    stage.write("a.csv", ["id", "first", *names], ([row, 1, *range(count)] for row in range(100)))
    return 0, 100, 0


def widened_columns(stage: Stage, count: int) -> tuple:
    stage.configure(j={"from": "a.csv", "table": "t", "key": "id"})
    header, rows = ["id", *(f"c{number}" for number in range(count))], [[row] + [7] * count for row in range(10_000)]
    stage.write("a.csv", header, rows)
    stage.sync()
    stage.write("a.csv", header, [*rows, [len(rows)] + [1.5] * count])
    return 1, 0, 0


def first_load_by_uuid(stage: Stage, count: int) -> tuple:
    stage.configure(j={"from": "a.csv", "table": "t", "key": "id"})
    stage.write("a.csv", ["id", "number", "note"], uuid_rows(count))
    return count, 0, 0


def changed_by_uuid(stage: Stage, count: int, **keys: object) -> tuple:
    stage.configure(j={"from": "a.csv", "table": "t", "key": "id", "delete_missing": True} | keys)
    rows = uuid_rows(count + count // 100)
    stage.write("a.csv", ["id", "number", "note"], rows[:count])
    stage.sync()
    for row in rows[:count:100]:
        row[2] = "changed"
    stage.write("a.csv", ["id", "number", "note"], rows)
    return count // 100, count // 100, 0


def changed_with_history(stage: Stage, count: int) -> tuple:
    return changed_by_uuid(stage, count, history=True)


def full_read_with_history(stage: Stage, count: int) -> tuple:
    return changed_by_uuid(stage, count, history=True, refresh="1ms")


def reordered_by_uuid(stage: Stage, count: int) -> tuple:
    expected = changed_by_uuid(stage, count)
    header, *lines = (stage.folder / "a.csv").read_text().splitlines(keepends=True)
    random.Random(2).shuffle(lines)
    (stage.folder / "a.csv").write_text(header + "".join(lines))
    return expected


def doubled_by_uuid(stage: Stage, count: int) -> tuple:
    first_load_by_uuid(stage, count // 2)
    stage.sync()
    first_load_by_uuid(stage, count)
    return count // 2, 0, 0


def first_load_with_history(stage: Stage, count: int) -> tuple:
    expected = first_load_by_uuid(stage, count)
    stage.configure(j={"from": "a.csv", "table": "t", "key": "id", "history": True})
    return expected


def jobs_on_one_database(stage: Stage, count: int) -> tuple:
    stage.write("a.csv", ["id", "number", "note"], uuid_rows(100))
    stage.configure(**{f"j{n}": {"from": "a.csv", "table": f"t{n}", "key": "id"} for n in range(count)})
    return 100 * count, 0, 0


def changed_jobs_on_one_database(stage: Stage, count: int) -> tuple:
    jobs_on_one_database(stage, count)
    stage.sync()
    stage.write("a.csv", ["id", "number", "note"], uuid_rows(101))
    return count, 0, 0


class Orders(BaseHTTPRequestHandler):
    """/N has N rows, of which only the last has text in `code`. With a cursor, it has one more."""

    def do_GET(self) -> None:
        count = int(self.path[1:].partition("?")[0])
        numbers = [count] if "?" in self.path else range(count)
        lines = (f'{{"id":{n},"state":"open","code":{json.dumps("x" if n == count - 1 else n)}}}\n' for n in numbers)
        body = "".join(lines).encode()
        self.send_response_only(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


def cursor_read(address: str) -> Callable[[Stage, int], tuple]:
    def shape(stage: Stage, count: int) -> tuple:
        reading = {"format": "jsonl", "cursor": {"field": "id", "param": "after"}, "where": "state = 'open'"}
        stage.configure(j={"from": f"{address}/{count}", "table": "t", "key": "id", "history": True} | reading)
        stage.sync()
        return 1, 0, 0

    return shape


def cpu_seconds(binary: Path, shape: Callable[[Stage, int], tuple], sizes: list[int]) -> list[float]:
    """The median for each size. Each round measures them all, on a fresh copy of what the shape left."""
    seeds = [Stage(binary, empty(SCRATCH / f"costs-{size}")) for size in sizes]
    expected = [shape(seed, size) for seed, size in zip(seeds, sizes, strict=True)]
    samples = [[] for _ in sizes]
    copy = Stage(binary, SCRATCH / "costs")
    for _ in range(ROUNDS):
        for seed, counts, times in zip(seeds, expected, samples, strict=True):
            shutil.copytree(seed.folder, empty(copy.folder), dirs_exist_ok=True)
            subprocess.run(["sync", "--file-system", copy.folder], check=True)
            before = resource.getrusage(resource.RUSAGE_CHILDREN)
            found = copy.sync()
            after = resource.getrusage(resource.RUSAGE_CHILDREN)
            check(found == counts, f"{shape.__name__} gives {counts}, not {found}")
            times.append(after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)
    for stage in [*seeds, copy]:
        shutil.rmtree(stage.folder)
    return [statistics.median(times) for times in samples]


def run(binary: Path) -> None:
    with ThreadingHTTPServer(("127.0.0.1", 0), Orders) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        small_read = cursor_read(f"http://127.0.0.1:{server.server_port}")
        shapes = [
            ("`each` parents over two sources", parents, 5000, LINEAR),
            ("New columns", new_columns, 190, LINEAR),
            ("Integer columns of 10,000 rows that each get one `1.5`", widened_columns, 50, LINEAR),
            ("Rows with UUID keys, first load", first_load_by_uuid, 200_000, LINEAR),
            ("The same, 1% changed and 1% new", changed_by_uuid, 200_000, LINEAR),
            ("The same, and in another order", reordered_by_uuid, 200_000, LINEAR),
            ("The same, half of them new", doubled_by_uuid, 200_000, LINEAR),
            ("Rows with UUID keys and `history`, first load", first_load_with_history, 200_000, LINEAR),
            ("The same, 1% changed and 1% new", changed_with_history, 200_000, LINEAR),
            ("The same, as a full read", full_read_with_history, 200_000, LINEAR),
            ("Jobs on one database, first load", jobs_on_one_database, 30, LINEAR),
            ("The same, one new row each", changed_jobs_on_one_database, 30, LINEAR),
            ("Stored rows, at a one-row cursor read with `where` and a mixed column", small_read, 200_000, FLAT),
        ]
        print("\n| Shape | Size | CPU | At ten times the size | Ratio |\n|---|--:|--:|--:|--:|")
        for title, shape, size, limit in shapes:
            small, large = cpu_seconds(binary, shape, [size, size * 10])
            verdict = "" if large <= small * limit else f", over {limit}"
            print(f"| {title} | {size:,} | {small:.3f} s | {large:.3f} s | {large / small:.1f}{verdict} |", flush=True)
        server.shutdown()
