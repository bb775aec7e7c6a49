"""Input that is too large, too deep or endless must get a quick, clear refusal, in bounded memory."""

import gzip
import itertools
import json
import time

from packing import BLOW_UPS
from project import Project, check
from upstream import serving

MIB = 1 << 20
SECONDS, PEAK_MIB = 60, 512


def columns(count: int) -> list:
    return [f"c{number}" for number in range(count)]


def laughs(first: str, level) -> str:
    """Each of thirty levels stands for ten of the one before."""
    return first + "".join(level(number, number - 1) for number in range(1, 30))


# The name, the source's content, and words that the refusal must have.
TABLES = [
    ("a JSON record over 64 MiB", lambda: '[{"a":"' + "x" * (65 * MIB) + '"}]', "larger than 64 MiB"),
    ("a CSV record over 64 MiB", lambda: 'a,b\n1,"' + "x" * (65 * MIB), "larger than 64 MiB"),
    (
        "an XML record over 64 MiB",
        lambda: "<r><a>" + f"<b>{'x' * MIB}</b>" * 65 + "</a><a><b/></a></r>",
        "larger than 64 MiB",
    ),
    ("XML text over 10 MB", lambda: "<r><a><b>" + "x" * (11 * MIB) + "</b></a><a><b/></a></r>", "XML"),
    ("JSON nested 513 deep", lambda: "[" * 513 + "]" * 513, "nested more than 512"),
    ("JSON nested a million deep", lambda: '{"a":' * 1_000_000, "nested more than 512"),
    ("XML nested a million deep", lambda: "<a>" * 1_000_000, "depth"),
    ("2,001 columns", lambda: ",".join(columns(2001)) + "\n" + "1," * 2000 + "1\n", "2,000"),
    ("a million fields", lambda: json.dumps([dict.fromkeys(columns(1_000_000), 1)]), "2,000"),
    ("a row of ten million cells", lambda: "a,b\n" + "1," * 10_000_000, "2,000"),
    (
        "XML entities that multiply",
        lambda: "<!DOCTYPE r ["
        + laughs('<!ENTITY e0 "ha">', lambda n, m: f'<!ENTITY e{n} "{f"&e{m};" * 10}">')
        + "]><r><a>&e29;</a></r>",
        "entit",
    ),
]
MANIFESTS = [
    ("a manifest over 32 MiB", lambda: ("x" * 1023 + "\n") * 33 * 1024, "32 MiB"),
    ("a manifest of 15 million lines", lambda: "a\n" * 15_000_000, "entries"),
    ("a manifest of 7 million JSON values", lambda: "[" + '"a",' * 7_000_000 + '"a"]', "too many"),
]
CONFIGS = [
    (
        "YAML aliases that multiply",
        lambda: laughs("x-0: &a0 ha\n", lambda n, m: f"x-{n}: &a{n} [{', '.join([f'*a{m}'] * 10)}]\n")
        + "jobs: {j: {run: *a29}}",
        "too large",
    ),
    (
        "YAML merges that multiply",
        lambda: f"x-a: &a {json.dumps(dict.fromkeys(columns(5000), 1))}\njobs:\n"
        + "".join(f"  j{number}: {{<<: *a}}\n" for number in range(100_000)),
        "too large",
    ),
    ("YAML nested a million deep", lambda: "jobs: " + "[" * 1_000_000, "nested"),
    ("a config over 16 MiB", lambda: "# " + "x" * (17 * MIB), "too large"),
]
TABLE, SMALL = {"table": "t"}, {"max_size": "32MiB"}
# The name, the job, and the words. A source that starts with a slash is on the server.
JOBS = [
    ("an endless reply", {"from": "/endless"} | TABLE | SMALL, "max_size"),
    ("an endless download", {"from": "/endless", "file": "f"} | SMALL, "max_size"),
    ("an endless manifest", {"manifest": "/endless", "folder": "f"}, "32 MiB"),
    ("an endless error page", {"from": "/endless/404"} | TABLE, "HTTP 404"),
    (
        "an endless access token",
        {"from": "/pages", "auth": {"oauth2": {"token_url": "/endless", "client_id": "a", "client_secret": "b"}}}
        | TABLE,
        "1 MiB",
    ),
    ("endless headers", {"from": "/preamble"} | TABLE, "headers"),
    ("endless redirects", {"from": "/redirect"} | TABLE, "redirects more than"),
    ("endless pages", {"from": "/pages", "key": "id", "timeout": "2s"} | TABLE, "timed out"),
    ("an endless trickle", {"from": "/trickle", "timeout": "1s"} | TABLE, "timed out"),
    ("an endless command", {"run": "yes"} | TABLE | SMALL, "max_size"),
    ("an endless filter", {"from": "/pages", "filter": "yes"} | TABLE | SMALL, "max_size"),
    ("a promise of a petabyte", {"from": "/promise", "file": "f"}, "max_size"),
    ("16 GiB in a gzip file", {"from": "/bomb"} | TABLE | SMALL, "max_size"),
    ("16 GiB in a gzip encoding", {"from": "/bomb/encoded"} | TABLE | SMALL, "max_size"),
    (
        "a next URL that is 15 million values",
        {"from": "/envelope", "records": "data", "pages": {"by": "url", "path": "next"}} | TABLE,
        "too many",
    ),
]


def answer(exchange) -> None:
    kind, rest = exchange.route[0], exchange.route[1:]
    if kind == "redirect":
        exchange.reply(status=302, headers={"Location": "/redirect"})
    elif kind == "pages":
        page = int(exchange.parameters.get("page", 0))
        exchange.reply([{"id": page}], headers={"Link": f"<?page={page + 1}>; rel=next"})
    elif kind == "bomb":
        exchange.reply(gzip.compress(b" " * (16 * MIB)) * 1024, headers={"Content-Encoding": "gzip"} if rest else {})
    elif kind == "envelope":
        exchange.reply(b'{"data":[{"id":1}],"next":[' + b"0," * 15_000_000 + b"0]}")
    elif kind == "preamble":
        exchange.wfile.write(b"HTTP/1.1 200 OK\r\n")
        for number in itertools.count():
            exchange.wfile.write(b"X-%d: %s\r\n" % (number, b"x" * 1000))
    else:
        exchange.begin(
            int(rest[0]) if rest else 200, {"Content-Length": 1 << 50} if kind == "promise" else {"ETag": '"a"'}
        )
        while True:
            exchange.wfile.write(b" " if kind == "trickle" else b"1\n" * 32768)
            time.sleep(0.05 if kind == "trickle" else 0)


def run(quick: bool) -> None:
    with serving(answer) as address:

        def on_server(job):
            return json.loads(json.dumps(job).replace('": "/', f'": "{address}/'))

        cases = (
            [(name, {"from": "source"} | TABLE, "source", make, words) for name, make, words in TABLES]
            + [(name, {"from": "source"} | TABLE | keys, "source", make, words) for name, make, keys, words in BLOW_UPS]
            + [(name, {"manifest": "source", "folder": "f"}, "source", make, words) for name, make, words in MANIFESTS]
            + [(name, {}, "freshet.yaml", make, words) for name, make, words in CONFIGS]
            + [(name, on_server(job), "source", str, words) for name, job, words in JOBS]
        )
        results = [attempt(*case, quick) for case in cases]
    print(
        f"  {len(results)} refusals, the slowest in {max(s for s, _ in results):.1f} s and the largest in {max(m for _, m in results):.0f} MiB"
    )


def attempt(name: str, job: dict, file: str, make, words: str, quick: bool) -> tuple:
    with Project() as project:
        project.configure({"j": job})
        project.write(file, make())
        # Through `time`, since a child of this process would start with its peak memory.
        caps = ["prlimit", f"--cpu={SECONDS}", f"--fsize={256 * MIB}", *([] if quick else [f"--data={2048 * MIB}"])]
        done = project.freshet("sync", through=["/usr/bin/time", "-q", "-o", "usage", "-f", "%e %M", *caps])
        seconds, peak = map(float, (project / "usage").read_text().split())
        print(f"  {name}: {seconds:.1f} s, {peak / 1024:.0f} MiB", flush=True)
        check(
            done.returncode == (2 if file == "freshet.yaml" else 1),
            f"{name} is refused, not exit {done.returncode}: {done.stderr[:500]}",
        )
        check(words in done.stderr and len(done.stderr) < 2000, f"the refusal says `{words}`: {done.stderr[:500]}")
        check(peak / 1024 <= PEAK_MIB, f"it takes {PEAK_MIB} MiB at most")
        check(
            not (project / "data.db").exists() and not (project / "f").is_file() and not project.files("f"),
            "nothing lands",
        )
        check(not list(project.folder.glob(".freshet-*")), "no part of it is kept")
        return seconds, peak / 1024
