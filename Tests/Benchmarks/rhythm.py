"""rhythm.py FRESHET [FOLDER]: scores the scheduling policy on a folder of traces, and on random changes."""
import json
import random
import subprocess
import sys
from datetime import datetime, timedelta
from pathlib import Path
from statistics import geometric_mean

from harness import SCRATCH, empty

RANGES = {"1m..1h": 3600, "5m..6h": 21600}
CASES = {
    "No stamps": "",
    "The latest change": "--stamps latest",
    "Every change": "--stamps all",
    'Always "now"': "--stamps now",
} | {
    f"{name}, {words}": f"--stamps {stamps} --lag {lag}"
    for lag, words in (("10m", "10 min early"), ("6h", "6 h early"), ("-1h", "an hour ahead"))
    for name, stamps in (("The latest", "latest"), ("Every one", "all"))
}
FIRST_WEEK = {
    "After 60 days of history": "--stamps all --warm 60d",
    "The same, 10 min early": "--stamps all --warm 60d --lag 10m",
    "The same, 6 h early": "--stamps all --warm 60d --lag 6h",
    "The same, an hour ahead": "--stamps all --warm 60d --lag -1h",
}


def random_traces() -> list:
    """180 days of changes with no pattern (a Poisson process), at four rates and with five seeds each."""
    folder = empty(SCRATCH / "random-traces")
    for per_day in (0.5, 2, 8, 24):
        for seed in range(5):
            dice, day, lines = random.Random(f"{per_day} {seed}"), 0.0, []
            while (day := day + dice.expovariate(per_day)) < 180:
                lines.append((datetime(2025, 1, 1) + timedelta(days=day)).isoformat(timespec="seconds") + "Z\n")
            (folder / f"{per_day}-a-day-{seed}.txt").write_text("".join(lines))
    return sorted(folder.iterdir())


def cut(traces: list, first_day: int, last_day: int) -> list:
    """Those days of each trace that changes at least twice in the last seven of them."""
    folder = empty(SCRATCH / f"days-{first_day}-to-{last_day}")
    for trace in traces:
        lines = [line.split("#")[0].strip() for line in trace.read_text().splitlines()]
        times = sorted(datetime.fromisoformat(line) for line in lines if line)
        days = [((each - times[0]) / timedelta(days=1), each) for each in times]
        if sum(last_day - 7 < day <= last_day for day, _ in days) >= 2:
            (folder / trace.name).write_text("".join(f"{each.isoformat()}\n" for day, each in days if first_day <= day <= last_day))
    return sorted(folder.iterdir())


def replay(binary: Path, trace: Path, flags: str) -> list:
    """The score and the polls ÷ the longest interval's, for each range."""
    row = []
    for name, longest in RANGES.items():
        command = [binary, "simulate", trace, "--every", name, "--json", *flags.split()]
        result = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
        row += [result["score"], result["polls"] / (result["duration_seconds"] / longest + 1)]
    return row


def compare(binary: Path, title: str, cases: list) -> None:
    print(f"\n| {title} | Traces | " + " | ".join(f"Score, `{name}` | Polls ÷ longest" for name in RANGES) + " |")
    print("|---|" + "--:|" * (1 + 2 * len(RANGES)))
    for name, traces, flags in cases:
        columns = zip(*(replay(binary, trace, flags) for trace in traces))
        print(f"| {name} | {len(traces)} | " + " | ".join(f"{geometric_mean(column):.3f}" for column in columns) + " |", flush=True)


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    binary = Path(sys.argv[1])
    if len(sys.argv) == 3:
        traces = sorted(Path(sys.argv[2]).glob("*.txt"))
        compare(binary, "The source tells", [(name, traces, flags) for name, flags in CASES.items()])
        with_past, cold = cut(traces, 0, 67), cut(traces, 0, 7)
        cases = [(name, with_past, flags) for name, flags in FIRST_WEEK.items()]
        compare(binary, "The first week", cases + [("No history, every change", cold, "--stamps all"), ("No history, no stamps", cold, "")])
        for name in ["No stamps", "Every change"]:
            compare(binary, name, [(trace.stem, [trace], CASES[name]) for trace in traces])
    traces = random_traces()
    compare(binary, "Random changes", [(name, traces, flags) for name, flags in list(CASES.items())[:3]])
