"""Loading 200,000 orders into PostgreSQL, beside psql's \\copy and dlt.

dlt reports its use unless told not to. So once it is installed, this script starts itself again in namespaces of its
own, with no network but loopback.
"""

import contextlib
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from urllib.parse import quote

from confinement import enter, run_confined
from harness import SCRATCH, Contender, check, counts, empty, install, orders, race
from postgres import PASSWORD, Postgres, postgres
from tables import ROWS, with_one_percent_changed

# The types that freshet chooses for the CSV.
TABLE = """CREATE TABLE orders (id bigint PRIMARY KEY, reference text, customer text, status text, quantity bigint,
  total double precision, gift bigint, note text, created_at text, updated_at text, city text, zip text)"""

# Arrow tables skip dlt's work on each row, and CSV files reach the server by COPY.
PIPELINE = """
import sys, dlt, pyarrow, pyarrow.csv
options = pyarrow.csv.ConvertOptions(column_types={"zip": pyarrow.string()}, strings_can_be_null=True)
dlt.pipeline("bench", pipelines_dir="state", destination="postgres", dataset_name="public").run(
    pyarrow.csv.read_csv(sys.argv[1], convert_options=options),
    table_name="orders", primary_key="id", write_disposition="merge", loader_file_format="csv",
)
"""

# Leaves out the differences in type that the contenders are known to have.
DIGEST = """
SELECT count(*), md5(string_agg(md5(ROW(id, reference, customer, status, quantity, total::float8, gift::int, note,
  created_at::timestamptz, updated_at::timestamptz, place ->> 'city', place ->> 'zip')::text), '' ORDER BY id))
FROM orders, coalesce(to_jsonb(orders) -> 'address', to_jsonb(orders)) AS place
"""


class Load(Contender):
    """A load into an empty database, or into what `before` leaves. It also measures the server's side."""

    def __init__(self, server: Postgres, name: str, command: list, before: Callable[["Load"], None], **options):
        folder = SCRATCH / ("postgres-" + "".join(letter if letter.isalnum() else "-" for letter in name))
        super().__init__(name, command, folder, self.reset, **options)
        self.server, self.before = server, before
        self.server_seconds, self.wal_bytes = [], []

    def reset(self) -> None:
        empty(self.folder)
        self.server.drop("public", "public_staging")
        self.before(self)
        # As a table stands some time after its last load, and so that no upkeep falls in the measured run.
        self.server.sql("VACUUM ANALYZE; CHECKPOINT")
        self.xact, self.position = self.server.sql("SELECT txid_current(), pg_current_wal_lsn()").strip().split("|")
        self.began = server_seconds(self.server)

    def untimed(self, command: list) -> None:
        subprocess.run(command, cwd=self.folder, env=os.environ | self.environment, check=True, capture_output=True)

    def run(self) -> None:
        super().run()
        self.server_seconds.append(server_seconds(self.server) - self.began)
        self.wal_bytes.append(int(self.server.sql(f"SELECT pg_current_wal_lsn() - '{self.position}'")))
        (self.written,) = self.server.rows(
            f"""SELECT count(*) AS rows, count(*) FILTER (WHERE reference LIKE 'ORD%') AS changed
            FROM orders WHERE xmin::text::bigint > {self.xact}"""
        )
        self.digest = self.server.sql(DIGEST)

    @property
    def all_seconds(self) -> float:
        pairs = zip(self.samples, self.server_seconds, strict=True)
        return statistics.median(sample[1] + server for sample, server in pairs)


def server_seconds(server: Postgres) -> float:
    """The CPU time of all its processes, once its sessions have ended and are counted as the first one's."""
    deadline = time.monotonic() + 60
    while True:
        ticks, is_settled = 0, True
        # Newest first: one that ends meanwhile is then found in its parent's total.
        for process in sorted(Path("/proc").glob("[0-9]*"), key=lambda path: -int(path.name)):
            with contextlib.suppress(OSError):
                fields = (process / "stat").read_text().rpartition(")")[2].split()
                if server.process.pid in (int(process.name), int(fields[1])):
                    ticks += sum(map(int, fields[11:15]))
                    title = (process / "cmdline").read_bytes()
                    is_settled &= bool(title) and not title.startswith(b"postgres: shop")
        if is_settled:
            return ticks / os.sysconf("SC_CLK_TCK")
        check(time.monotonic() < deadline, "the server's sessions end")
        time.sleep(0.01)


def copy(server: Postgres, source: Path) -> Load:
    command = [*server.psql, "-c", f"\\copy orders FROM '{source}' CSV HEADER"]
    return Load(server, "`psql \\copy`, CSV", command, lambda _: server.sql(TABLE), environment=server.login)


def freshet(server: Postgres, binary: Path, name: str, source: Path, after: Path | None = None, **keys) -> Load:
    job = {"from": source.name, "database": server.url, "table": "orders", "key": "id"} | keys

    def before(load: Load) -> None:
        (load.folder / "freshet.yaml").write_text(json.dumps({"jobs": {"bench": job}}))
        link = load.folder / source.name
        if after:
            link.symlink_to(after)
            load.untimed([binary, "sync"])
            link.unlink()
        link.symlink_to(source)

    return Load(server, name, [binary, "sync", "--json"], before, environment={"PASSWORD": PASSWORD})


def dlt(server: Postgres, python: Path, name: str, source: Path, after: Path | None = None) -> Load:
    def before(load: Load) -> None:
        if after:
            load.untimed([python, "-c", PIPELINE, after])

    url = server.url.replace("${PASSWORD}", quote(PASSWORD, safe=""))
    environment = {"RUNTIME__DLTHUB_TELEMETRY": "false", "DESTINATION__POSTGRES__CREDENTIALS": url}
    environment["DLT_DATA_DIR"] = "state"
    return Load(server, name, [python, "-c", PIPELINE, source], before, is_slow=True, environment=environment)


def measure(server: Postgres, binary: Path, python: Path) -> None:
    csv, lines = (orders(ROWS) / f"orders.{suffix}" for suffix in ("csv", "jsonl"))
    edited = with_one_percent_changed(csv)
    floor = copy(server, csv)
    first = [
        floor,
        freshet(server, binary, "freshet, CSV", csv),
        freshet(server, binary, "freshet, JSON Lines", lines),
        dlt(server, python, "dlt, CSV by Arrow and COPY, merged", csv),
    ]
    changed = [
        freshet(server, binary, "freshet, CSV again, 1% changed", edited, csv),
        freshet(server, binary, "freshet, CSV again, 1% changed, `delete_missing`", edited, csv, delete_missing=True),
    ]
    peer = dlt(server, python, "dlt, CSV again, 1% changed", edited, csv)
    same = freshet(server, binary, "freshet, CSV again, identical", csv, csv)
    loads = [*first, *changed, peer, same]
    race("200,000 rows into PostgreSQL; the client alone", loads)

    print("\n| With the server | Wall against `\\copy` | CPU of both | Against `\\copy` | Rows written | WAL |")
    print("|---|--:|--:|--:|--:|--:|")
    for each in loads:
        cpu = f"{each.all_seconds:.2f} s | {each.all_seconds / floor.all_seconds:.1f} ×"
        written = f"{each.written['rows']:,} | {statistics.median(each.wal_bytes) / 2**20:.2f} MiB"
        print(f"| {each.name} | {each.wall / floor.wall:.1f} × | {cpu} | {written} |")
    print("\nThe targets: a first load in 2 × the wall time of `\\copy`, 1% changed in 2.5 ×, and both in 64 MiB.")

    check(floor.digest.startswith(f"{ROWS}|"), "the table has every order")
    check({each.digest for each in [*first, same]} == {floor.digest}, "all tables agree")
    check({each.digest for each in changed} == {peer.digest} != {floor.digest}, "all changed tables agree")
    for each in changed:
        check(counts(each) == (0, ROWS // 100, 0), "the counts are true")
        check(each.written == {"rows": ROWS // 100, "changed": ROWS // 100}, "only the changed rows are written")
    check(counts(same) == (0, 0, 0) and same.written["rows"] == 0, "identical bytes write nothing")


def run(binary: Path) -> None:
    run_confined(__file__, binary, install("dlt[postgres]", "pyarrow") / "python")


if __name__ == "__main__":
    enter()
    with postgres(fsync="on", wal_level="replica") as database:
        print("PostgreSQL", database.sql("SHOW server_version").split()[0])
        measure(database, Path(sys.argv[1]), Path(sys.argv[2]))
