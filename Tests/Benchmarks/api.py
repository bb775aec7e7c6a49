"""Reading 200 pages of 1,000 orders over loopback, beside dlt's rest_api source."""
import sqlite3
import sys
from pathlib import Path

from confinement import enter, run_confined
from harness import SCRATCH, Contender, check, empty, freshet, install, orders, race
from servers import nginx

PIPELINE = """
import sys, dlt
from dlt.sources.rest_api import rest_api_source
source = rest_api_source({
    "client": {"base_url": sys.argv[1], "paginator": {"type": "json_link", "next_url_path": "next"}},
    "resources": [{
        "name": "orders", "primary_key": "id", "write_disposition": "merge",
        "endpoint": {"path": "pages/1.json", "data_selector": "data"},
    }],
})
destination = dlt.destinations.sqlalchemy("sqlite:///data.db")
dlt.pipeline("bench", pipelines_dir="state", destination=destination, dataset_name="main").run(source)
"""


def totals(folder: Path) -> tuple:
    with sqlite3.connect(folder / "data.db") as database:
        return database.execute("SELECT count(*), sum(id * quantity), sum(length(note)), max(reference) FROM orders").fetchone()


def run(binary: Path) -> None:
    run_confined(__file__, binary, install("dlt[sqlalchemy]") / "python")


def measure(binary: Path, python: Path) -> None:
    with nginx(orders(200_000)) as (address, log):
        folder = SCRATCH / "dlt"
        dlt = Contender(
            "dlt, `rest_api` merged into SQLite", [python, "-c", PIPELINE, address], folder, lambda: empty(folder),
            is_slow=True, environment={"RUNTIME__DLTHUB_TELEMETRY": "false"},
        )
        ours = freshet(binary, "freshet", {"from": f"{address}/pages/1.json", "table": "orders", "key": "id"})
        race("200 pages", [dlt, ours])
        connections = {line.split()[0] for line in log.read_text().splitlines()[-200:]}
    check(totals(dlt.folder) == totals(ours.folder), "the tables agree")
    check(len(connections) == 1, "freshet uses one connection")


if __name__ == "__main__":
    enter()
    measure(Path(sys.argv[1]), Path(sys.argv[2]))
