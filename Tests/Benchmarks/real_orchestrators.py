"""real_orchestrators.py BINARY [nomad|kubernetes]: docs/examples/scaling under a real Nomad and a real API server.

By default Nomad asks cloud metadata addresses, an update server, Consul and Docker. So once the programs are
installed, this script starts itself again in namespaces of its own, with no network but loopback. Whatever it has
started ends with them.
"""

import contextlib
import http.server
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
import urllib.error
import urllib.parse
import urllib.request
from collections.abc import Callable
from pathlib import Path

from harness import SCRATCH, check
from postgres import PASSWORD, Postgres, postgres
from servers import free_port, serving

EXAMPLES = Path(__file__).resolve().parents[2] / "docs/examples/scaling"
PROGRAMS = SCRATCH / "orchestrators/bin"
CONFINED = "--confined"
API_TOKEN, LISTEN_TOKEN = "token-of-the-api", 'a "listen" token'

NOMAD_SETTINGS = """
data_dir = "{folder}/data"
bind_addr = "127.0.0.1"
advertise {{
  http = "127.0.0.1"
  rpc = "127.0.0.1"
  serf = "127.0.0.1"
}}
disable_update_check = true
server {{
  enabled = true
  bootstrap_expect = 1
}}
client {{
  enabled = true
  servers = ["127.0.0.1"]
  network_interface = "lo"
  cpu_total_compute = 2000
  options {{
    "fingerprint.allowlist" = "arch,cpu,host,memory,network,nomad,signal,storage"
    "fingerprint.denylist" = "env_aws,env_gce,env_azure,env_digitalocean,consul,vault"
    "driver.allowlist" = "raw_exec"
  }}
}}
consul {{
  address = "{decoy}"
  auto_advertise = false
  server_auto_join = false
  client_auto_join = false
}}
plugin "docker" {{
  config {{ endpoint = "tcp://{decoy}" }}
}}
plugin "raw_exec" {{
  config {{ enabled = true }}
}}
"""


def until(what: str, condition: Callable[[], object]):
    deadline = time.monotonic() + 120
    while time.monotonic() < deadline:
        with contextlib.suppress(OSError, subprocess.CalledProcessError):
            if result := condition():
                return result
        time.sleep(0.25)
    sys.exit(f"gave up waiting until {what}")


def get(url: str, token: str = "") -> tuple[int, str]:
    request = urllib.request.Request(url, headers={"Authorization": f"Bearer {token}"} if token else {})
    try:
        with urllib.request.urlopen(request, timeout=10) as reply:
            return reply.status, reply.read().decode()
    except urllib.error.HTTPError as refusal:
        return refusal.code, ""


@contextlib.contextmanager
def mock(answer: Callable[[http.server.BaseHTTPRequestHandler], tuple[int, object]]):
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            status, body = answer(self)
            self.send_response(status)
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

        do_HEAD = do_PUT = do_POST = do_GET

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


def replaced(text: str, old: str, new: str) -> str:
    check(old in text, f"the example has `{old}`")
    return text.replace(old, new)


class Shop:
    """The example's API. Each of its lists is one row, which has the present version."""

    def __init__(self, database: Postgres):
        self.database, self.version = database, 0

    def answer(self, request: http.server.BaseHTTPRequestHandler) -> tuple[int, object]:
        is_known = request.headers["Authorization"] == f"Bearer {API_TOKEN}"
        return (200, [{"id": 1, "version": self.version}]) if is_known else (401, {})

    def change_and_await(self, tables: list[str]) -> None:
        self.version += 1
        present = f"SELECT count(*) FROM pg_tables WHERE tablename = ANY ('{{{','.join(tables)}}}');"
        until("the tables are made", lambda: int(self.database.sql(present)) == len(tables))
        query, wanted = "".join(f"SELECT version FROM {table};" for table in tables), [str(self.version)] * len(tables)
        until(f"every table has version {self.version}", lambda: self.database.sql(query).split() == wanted)


class Nomad:
    def __init__(self, folder: Path):
        self.folder = folder

    def run(self, *words: str) -> str:
        return subprocess.run([self.folder / "nomad", *words], cwd=self.folder, text=True, stdout=-1, check=True).stdout

    def ask(self, path: str):
        status, body = get(f"http://127.0.0.1:4646/v1/{path}")
        return json.loads(body) if status == 200 else []

    def shards(self, count: int) -> dict[str, dict] | None:
        """The address, allocation and status of each, once all answer as one of `count`."""
        found = {}
        for service in self.ask("service/freshet"):
            address = f"http://{service['Address']}:{service['Port']}"
            status = json.loads(get(f"{address}/status.json", LISTEN_TOKEN)[1] or "null")
            if status and status["agent"]["answering"]:
                jobs = [job["job"] for job in status["jobs"]]
                found[status["agent"]["shard"]] = status["agent"] | {"at": address, "jobs": jobs, "service": service}
        return found if set(found) == {f"{index}/{count}" for index in range(count)} else None

    def task(self, shard: dict) -> dict:
        return self.ask(f"allocation/{shard['service']['AllocID']}")["TaskStates"]["agent"]


def try_shards(nomad: Nomad, shop: Shop) -> None:
    tables = sorted(["customers", "invoices", "orders", "suppliers", "refunds", "shipments"])

    def start(count: int) -> dict[str, dict]:
        options = [f"-var=binary={nomad.folder}/freshet", f"-var=shards={count}"]
        nomad.run("job", "run", "-detach", *options, "freshet.nomad.hcl")
        shards = until(f"{count} shards answer", lambda: nomad.shards(count))
        check(sorted(job for each in shards.values() for job in each["jobs"]) == tables, "each job is in one shard")
        shop.change_and_await(tables)
        print(f"{count} shards keep every table:", {name: each["jobs"] for name, each in sorted(shards.items())})
        return shards

    shards = start(3)
    for shard in shards.values():
        checks = f"client/allocation/{shard['service']['AllocID']}/checks"
        until("Nomad's check passes", lambda path=checks: '"Status": "success"' in json.dumps(nomad.ask(path)))
        check(get(f"{shard['at']}/metrics")[0] == 401, "the metrics need the token")
        check("freshet_shard_count 3" in get(f"{shard['at']}/metrics", LISTEN_TOKEN)[1], "the token opens them")

    name, victim = max(shards.items(), key=lambda entry: len(entry[1]["jobs"]))
    os.kill(victim["pid"], signal.SIGKILL)
    after = until("the shard is back", lambda: nomad.task(victim)["Restarts"] == 1 and nomad.shards(3))
    changed = [each for each in shards if after[each]["pid"] != shards[each]["pid"]]
    check(changed == [name] and after[name]["jobs"] == victim["jobs"], "only it is new, and it has the same jobs")
    shop.change_and_await(tables)
    print(f"Nomad restarted shard {name} after a KILL, and it goes on syncing")

    shards = start(2)
    nomad.run("job", "stop", "-detach", "freshet")
    for shard in shards.values():
        until("the shard has stopped", lambda each=shard: nomad.task(each)["State"] == "dead")
        endings = [event for event in nomad.task(shard)["Events"] if event["Type"] == "Terminated"]
        check(endings[-1]["ExitCode"] == 0, f"a shard that is stopped exits 0, not {endings[-1]}")
    print("each shard exits 0 when the job is stopped")


def try_nomad(binary: Path, folder: Path) -> None:
    # As root it would make cgroups, which outlast the namespaces. The other user may not reach the checkout.
    as_user = ["setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups"] if os.getuid() == 0 else []
    for source, name in [(binary, "freshet"), (PROGRAMS / "nomad", "nomad"), (EXAMPLES / "freshet.nomad.hcl", "")]:
        shutil.copy(source, folder / name)
    if as_user:
        shutil.chown(folder, "nobody")
    nomad, strays = Nomad(folder), []
    print(nomad.run("version").splitlines()[0])
    with (
        postgres() as database,
        mock((shop := Shop(database)).answer) as api,
        mock(lambda request: strays.append(request.path) or (404, {})) as decoy,
    ):
        # Only the API's address and the pace differ from the example.
        config = replaced((EXAMPLES / "freshet.yaml").read_text(), "https://api.example.com", f"http://{api}")
        (folder / "freshet.yaml").write_text(replaced(config, "1m..15m", "1s"))
        (folder / "agent.hcl").write_text(NOMAD_SETTINGS.format(folder=folder, decoy=decoy))
        with serving([*as_user, folder / "nomad", "agent", "-config=agent.hcl"], 4646, folder):
            try:
                until("the client is ready", lambda: [node["Status"] for node in nomad.ask("nodes")] == ["ready"])
                url = f"postgresql://shop:{urllib.parse.quote(PASSWORD, safe='')}@127.0.0.1:{database.port}/postgres"
                secrets = [f"DATABASE_URL={url}", f"API_TOKEN={API_TOKEN}", f"LISTEN_TOKEN={LISTEN_TOKEN}"]
                until("the secrets are stored", lambda: nomad.run("var", "put", "nomad/jobs/freshet", *secrets) or True)
                try_shards(nomad, shop)
            except BaseException:
                for log in [folder / "server.log", *folder.glob("data/alloc/*/alloc/logs/agent.std*.0")]:
                    print(log, *log.read_text().splitlines()[-15:], sep="\n  ", file=sys.stderr)
                raise
    print(f"requests for Consul or Docker: {sorted(set(strays)) or 'none'}")


def try_manifest(kubectl: Callable[..., subprocess.CompletedProcess]) -> None:
    manifest = (EXAMPLES / "kubernetes.yaml").read_text()
    apply = ["apply", "--dry-run=server", "--validate=strict", "--warnings-as-errors", "-f", "-"]
    until("the namespace is made", lambda: kubectl("get", "namespace", "default").returncode == 0)
    for words, text in [
        (["label", "namespace", "default", "pod-security.kubernetes.io/warn=restricted"], ""),
        (["create", "secret", "generic", "freshet", "--from-env-file=/dev/stdin"], "LISTEN_TOKEN=sesame\n"),
        (["create", "configmap", "freshet", f"--from-file={EXAMPLES}/freshet.yaml"], ""),
        (apply, manifest),
    ]:
        done = kubectl(*words, text=text)
        check(done.returncode == 0, f"`kubectl {words[0]}` succeeds: {done.stderr}")
        print(done.stdout, end="")
    for old, new, complaint in [
        ("livenessProbe:", "livelinessProbe:", "unknown field"),
        ("metadata.labels[", "metadata.tags[", "fieldPath"),
        ("allowPrivilegeEscalation: false", "allowPrivilegeEscalation: true", "PodSecurity"),
    ]:
        done = kubectl(*apply, text=replaced(manifest, old, new))
        check(done.returncode != 0 and complaint in done.stderr, f"a copy with `{new}` is refused: {done.stderr}")
        print(f"refused with `{new}`")


def try_kubernetes(_: Path, folder: Path) -> None:
    store, peer, port = free_port(), free_port(), free_port()
    subprocess.run(["openssl", "genrsa", "-out", folder / "accounts.key", "2048"], capture_output=True, check=True)
    (folder / "tokens.csv").write_text("sesame,admin,1,system:masters\n")
    (folder / "etcd").mkdir()
    clients, peers = f"http://127.0.0.1:{store}", f"http://127.0.0.1:{peer}"
    etcd = [PROGRAMS / "etcd", f"--listen-client-urls={clients}", f"--advertise-client-urls={clients}"]
    etcd += [f"--listen-peer-urls={peers}", f"--initial-advertise-peer-urls={peers}"]
    etcd += [f"--initial-cluster=default={peers}"]
    server = [PROGRAMS / "kube-apiserver", f"--etcd-servers={clients}", f"--secure-port={port}", "--cert-dir=certs"]
    server += ["--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none"]
    server += ["--token-auth-file=tokens.csv", "--service-cluster-ip-range=10.0.0.0/24"]
    server += ["--service-account-key-file=accounts.key", "--service-account-signing-key-file=accounts.key"]
    server += ["--service-account-issuer=https://127.0.0.1"]
    login = [f"--server=https://127.0.0.1:{port}", "--token=sesame", "--certificate-authority=certs/apiserver.crt"]

    def kubectl(*words: str, text: str = "") -> subprocess.CompletedProcess:
        command = [PROGRAMS / "kubectl", *login, *words]
        return subprocess.run(command, cwd=folder, input=text, text=True, capture_output=True, check=False)

    with serving(etcd, store, folder / "etcd"), serving(server, port, folder):
        until("the API server is ready", lambda: kubectl("get", "--raw=/readyz").returncode == 0)
        print("Kubernetes", json.loads(kubectl("get", "--raw=/version").stdout)["gitVersion"])
        try_manifest(kubectl)


def confine(arguments: list[str]) -> None:
    if not all((PROGRAMS / name).exists() for name in ("nomad", "etcd", "kube-apiserver", "kubectl")):
        if not shutil.which("micromamba"):
            sys.exit("this needs micromamba, to install Nomad and Kubernetes from conda-forge")
        create = ["micromamba", "create", "-qy", "-p", PROGRAMS.parent, "--override-channels", "-c", "conda-forge"]
        subprocess.run([*create, "nomad", "etcd", "kubernetes-server", "kubernetes-client"], check=True)
    namespaces = ["--net", "--pid", "--fork", "--kill-child", "--mount-proc"]
    if os.getuid() != 0:
        namespaces += ["--map-current-user", "--keep-caps"]
    # No proxy, token or address of a real cluster gets in.
    environment = {"PATH": os.environ["PATH"] + ":/usr/sbin", "CHECKPOINT_DISABLE": "1"}
    script = [sys.executable, "-Bu", __file__, CONFINED, *arguments]
    os.execvpe("unshare", ["unshare", *namespaces, *script], environment)


def main(binary: Path, parts: list[str]) -> None:
    is_confined = os.getpid() == 1 and [name for _, name in socket.if_nameindex()] == ["lo"]
    check(is_confined, "it has namespaces of its own, with nothing but loopback")
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    trials = {"nomad": try_nomad, "kubernetes": try_kubernetes}
    check(set(parts) <= set(trials), f"each part is one of {list(trials)}")
    for part in parts or trials:
        with tempfile.TemporaryDirectory() as folder:
            os.environ["HOME"] = folder
            trials[part](binary, Path(folder))


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    if sys.argv[1] == CONFINED:
        main(Path(sys.argv[2]).resolve(), sys.argv[3:])
    else:
        confine(sys.argv[1:])
