"""For peers that report their use: namespaces with no network but loopback, and no other process."""

import os
import socket
import subprocess
import sys

from harness import check


def run_confined(script: str, *arguments) -> None:
    """The script must call `enter` first."""
    namespaces = ["--net", "--pid", "--fork", "--kill-child", "--mount-proc"]
    if os.getuid() != 0:
        namespaces += ["--map-current-user", "--keep-caps"]
    # No proxy, or address of a real database, gets in.
    environment = {name: os.environ[name] for name in ("HOME", "ROUNDS", "TMPDIR") if name in os.environ}
    environment["PATH"] = os.environ["PATH"] + ":/usr/sbin"
    sys.stdout.flush()
    done = subprocess.run(["unshare", *namespaces, sys.executable, "-Bu", script, *arguments], env=environment)
    check(done.returncode == 0, f"{os.path.basename(script)} succeeds, in namespaces of its own")


def enter() -> None:
    is_confined = os.getpid() == 1 and [name for _, name in socket.if_nameindex()] == ["lo"]
    check(is_confined, "bench.py starts this, with no network but loopback")
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
