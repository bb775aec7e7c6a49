"""real_prometheus.py BINARY: a real Prometheus scrapes the listener with the manual's config, and its alerts fire."""

import json
import re
import signal
import subprocess
import sys
import time
import urllib.request
from pathlib import Path

from harness import SCRATCH, check, empty
from servers import free_port, serving

MANUAL = Path(__file__).resolve().parents[2] / "docs/monitoring.md"


def firing(address: str) -> set:
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(f"{address}/api/v1/alerts") as reply:
        alerts = json.load(reply)["data"]["alerts"]
    return {(each["labels"]["alertname"], each["labels"].get("name")) for each in alerts if each["state"] == "firing"}


def await_alerts(address: str, wanted: set, when: str) -> None:
    deadline, seen = time.monotonic() + 90, None
    while seen != wanted and time.monotonic() < deadline:
        time.sleep(0.25)
        try:
            seen = firing(address)
        except OSError:
            # It listens before it is ready.
            continue
    check(seen == wanted, f"{wanted} fire {when}, not {seen}")
    print(f"{when}: {sorted(name for name, _ in wanted) or 'no alert'}")


def main(binary: Path) -> None:
    folder, listen, port = empty(SCRATCH / "prometheus"), free_port(), free_port()
    scrape, rules = re.findall(r"```yml\n(.*?)```", MANUAL.read_text(), re.DOTALL)
    # Only the port and the waits differ from the manual's.
    (folder / "rules.yml").write_text(rules.replace("for: 5m", "for: 2s"))
    (folder / "prometheus.yml").write_text(
        "global: {scrape_interval: 1s, evaluation_interval: 1s}\nrule_files: [rules.yml]\n"
        + scrape.replace("9464", str(listen))
    )
    (folder / "freshet-token").write_text("sesame\n")
    job = {"run": "test -e well", "every": "1s", "backoff": "1s", "stale_after": "1h"}
    config = {"listen": listen, "listen_token": "${file:freshet-token}", "jobs": {"orders": job}}
    (folder / "freshet.yaml").write_text(json.dumps(config))
    dead = {("FreshetNotWorking", None)}
    prometheus = ["prometheus", "--config.file=prometheus.yml", f"--web.listen-address=127.0.0.1:{port}"]
    with serving(prometheus, port, folder) as at:
        agent = subprocess.Popen([binary, "agent"], cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        try:
            await_alerts(at, {("FreshetJobUnwell", "orders")}, "for a failing job")
            (folder / "well").touch()
            await_alerts(at, set(), "once it has recovered")
            agent.send_signal(signal.SIGSTOP)
            await_alerts(at, dead, "for a frozen agent")
            agent.send_signal(signal.SIGCONT)
            await_alerts(at, set(), "once it goes on")
        finally:
            agent.kill()
            agent.wait()
        await_alerts(at, dead, "for a dead agent")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
