"""parquet.py FRESHET: runs the manual's Parquet recipe with DuckDB's own command, against a loopback server."""

import functools
import os
import sqlite3
import subprocess
import sys
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from harness import SCRATCH, check, empty, install

RIDES = """
SELECT n AS id, 9007199254740993 AS card, 'Zoë ' || n AS driver, DATE '2026-03-01' AS day, [n] AS stops,
  CASE n WHEN 1 THEN 'NaN'::DOUBLE ELSE n / 4 END AS fare
FROM range(1, {} + 1) AS numbers(n)
"""


class QuietFiles(SimpleHTTPRequestHandler):
    def log_message(self, *_) -> None:
        pass


def main(binary: Path) -> None:
    programs, folder = install("duckdb-cli"), empty(SCRATCH / "parquet")
    environment = os.environ | {"PATH": f"{programs}:{os.environ['PATH']}", "no_proxy": "127.0.0.1"}
    server = ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(QuietFiles, directory=folder))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    manual = (Path(__file__).resolve().parents[2] / "docs/recipes.md").read_text()
    recipe = manual.split("## Parquet")[1].split("```yaml\n")[1].split("```")[0]
    (folder / "freshet.yaml").write_text(recipe.replace("https://example.com", f"http://127.0.0.1:{server.server_port}"))

    def run(*command) -> subprocess.CompletedProcess:
        return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)

    def query(sql: str) -> list:
        return sqlite3.connect(folder / "data.db").execute(sql).fetchall()

    for count in (100_000, 90_000):
        sql = f"SET autoinstall_known_extensions = false; COPY ({RIDES.format(count)}) TO 'rides.parquet'"
        check(run("duckdb", "-c", sql).returncode == 0, "DuckDB writes the file")
        done = run(binary, "sync", "--full")
        check(done.returncode == 0 and not done.stderr, f"the recipe runs with no warning: {done.stderr}")
        check(query("SELECT count(*), count(fare) FROM rides") == [(count, count - 1)], "every row is there")
    second = (2, 9007199254740993, "Zoë 2", "2026-03-01", "[2]", 0.5)
    check(query("SELECT * FROM rides WHERE id = 2") == [second], "values are exact")
    os.truncate(folder / "rides.parquet", 50_000)
    check(run(binary, "sync", "--full").returncode == 1, "a cut file fails")
    check(query("SELECT count(*) FROM rides") == [(90_000,)], "its rows stay")
    print("The recipe holds.")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
