"""stress.py FRESHET [--quick] [TRIAL...]: runs the trials of docs/reliability.md. SEED picks other dice."""

import importlib
import sys
import time
from pathlib import Path

import project

TRIALS = ["kills", "soak", "disks", "limits", "shards"]

# For the PostgreSQL that the benchmarks start too.
sys.path.append(str(Path(__file__).resolve().parents[1] / "Benchmarks"))

if __name__ == "__main__":
    words = [word for word in sys.argv[1:] if word != "--quick"]
    if not words or not set(words[1:]) <= set(TRIALS):
        sys.exit(f"{__doc__} The trials are {', '.join(TRIALS)}.")
    project.BINARY = Path(words[0]).resolve()
    for trial in words[1:] or TRIALS:
        began = time.monotonic()
        print(f"\n{trial}, seed {project.SEED}", flush=True)
        importlib.import_module(trial).run(quick="--quick" in sys.argv)
        print(f"  held, in {time.monotonic() - began:.0f} s", flush=True)
