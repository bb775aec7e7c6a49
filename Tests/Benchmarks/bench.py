"""bench.py FRESHET [PART...]: prints the tables of docs/benchmarks.md."""
import importlib
import os
import sqlite3
import sys
from pathlib import Path

from harness import SCRATCH

PARTS = ["tables", "postgres_tables", "packed", "taps", "api", "pages", "files", "agent", "webhooks", "costs"]

if __name__ == "__main__":
    parts = sys.argv[2:] or PARTS
    if len(sys.argv) < 2 or not set(parts) <= set(PARTS):
        sys.exit(f"{__doc__} The parts are {', '.join(PARTS)}.")
    SCRATCH.mkdir(parents=True, exist_ok=True)
    models = [line.split(":")[1].strip() for line in open("/proc/cpuinfo") if line.startswith("model name")]
    print(f"{os.cpu_count()} cores of {models[0] if models else 'an unnamed processor'}, SQLite {sqlite3.sqlite_version}")
    for part in parts:
        importlib.import_module(part).run(Path(sys.argv[1]).resolve())
