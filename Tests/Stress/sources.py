"""A source for every kind of job. Each has numbered versions, so that a copy can be held against any of them."""

import contextlib
import functools
import hashlib
import json
import sqlite3
import subprocess

import packing
from project import eventually

TAP = """case "$*" in
  --about) exit 2 ;;
  *--discover) echo '{"streams": [{"tap_stream_id": "tap"}, {"tap_stream_id": "tap_twin"}]}' ;;
  *) cat source/messages ;;
esac"""


class Sources:
    """`size` is about the number of rows in a table; files grow with it."""

    def __init__(self, project, size: int):
        self.project, self.size, self.version = project, size, 0

    def jobs(self, address: str) -> dict:
        keyed = {"key": "id", "delete_missing": True}
        tables = {
            "keyed": {"from": f"{address}/keyed", "history": True} | keyed,
            "keyless": {"from": "source/rows.csv"},
            "command": {"run": ["cat", "source/rows.jsonl"]} | keyed,
            "paged": {"from": f"{address}/paged", "key": "id", "pages": {"by": "token", "path": "more", "param": "at"}},
            "cursor": {"from": f"{address}/events", "key": "id", "cursor": {"field": "id", "param": "since"}},
            "each": {"from": f"{address}/part/{{n}}", "each": "SELECT 0 AS n UNION SELECT 1"},
            "query": {"from": "source/rows.db", "sql": "SELECT * FROM rows"} | keyed,
            "pattern": {"from": "source/days/*.csv", "source_column": "file"} | keyed | {"key": ["file", "id"]},
        }
        several = {
            "packed": {"member": "rows.json"},
            "packed_lines": {"parent": "packed", "records": "lines", "key": ["packed_id", "id"]},
            "packed_sheet": {"member": "rows.xlsx"},
        }
        folders = {
            "manifest": {"manifest": f"{address}/files/index"},
            "filtered": {"manifest": f"{address}/files/index", "filter": ["cat"]},
            "rsync": {"from": "source/tree"},
            "rclone": {"from": "source/tree", "via": "rclone"},
            "unpacked": {"from": f"{address}/tree.zip", "unpack": True},
            "git": {"from": "source/git", "via": "git"},
        }
        # Its remote shell is this machine's, so that a KILL of all processes reaches both ends.
        push = {"from": "source/tree", "folder": "here:out/push", "args": ["-e", "sh source/shell"]}
        push |= {"delete_missing": True}
        return (
            {name: job | {"table": name, "database": "out/data.db"} for name, job in tables.items()}
            | {"packed": {"from": f"{address}/packed", "tables": several, "database": "out/data.db"} | keyed}
            | {"tap": {"tap": ["sh", "source/tap"], "tables": {"tap": {}, "tap_twin": {}}, "database": "out/data.db"}}
            | {name: job | {"folder": f"out/{name}", "delete_missing": True} for name, job in folders.items()}
            | {"file": {"from": f"{address}/large", "file": "out/file/large"}}
            | {"printed": {"run": ["cat", "source/large"], "file": "out/printed/large", "validate": ["true"]}}
            | {"push": push}
            | {"bare": {"run": "cat source/version && cp source/version out/bare", "changed": "output"}}
        )

    def server_jobs(self, address: str, url: str) -> dict:
        """Some of the same jobs, into PostgreSQL. One has a schema that freshet must make."""
        jobs = self.jobs(address)
        kinds = ["keyed", "keyless", "paged", "cursor", "packed", "tap"]
        moved = {f"pg_{kind}": jobs[kind] | {"database": url} for kind in kinds}
        moved["pg_keyless"]["table"] = "apart.keyless"
        return moved

    def advance(self) -> None:
        version = self.version + 1
        rows, tree = self.rows(version), self.tree(version)
        self.project.write("source/rows.csv", "id,value\n" + "".join(f"{id},v{version}\n" for id, _ in rows))
        self.project.write("source/rows.jsonl", "".join(json.dumps(each) + "\n" for each in self.records(rows)))
        self.project.write("source/tap", TAP)
        self.project.write("source/messages", self.messages(version))
        with contextlib.closing(sqlite3.connect(":memory:")) as database:
            database.execute("CREATE TABLE rows (id, value)")
            database.executemany("INSERT INTO rows VALUES (?, ?)", rows)
            self.project.write("source/rows.db", database.serialize())
        # Only one file changes, so that no read finds some of each version.
        self.project.write(f"source/days/{version % 3}.csv", f"id,value\n{version},{version}\n")
        for name, content in tree.items():
            self.project.write(f"source/tree/{name}", content)
        for name in self.tree(self.version).keys() - tree.keys():
            (self.project / f"source/tree/{name}").unlink(missing_ok=True)
        self.project.write("source/large", self.large(version))
        self.project.write("source/shell", 'shift; mkdir -p out; exec "$@"')
        self.commit()
        self.project.write("source/version", str(version))
        self.version = version

    def commit(self) -> None:
        git = ["git", "-c", "user.name=trial", "-c", "user.email=trial", "-c", "gc.auto=0", "--git-dir=../git"]
        for words in (["-c", "init.defaultBranch=main", "init", "-q"], ["add", "-A"], ["commit", "-qm", "next"]):
            subprocess.run([*git, "--work-tree=.", *words], cwd=self.project / "source/tree", check=True)

    def body(self, exchange):
        version, (kind, *rest) = self.version, exchange.route
        if kind == "keyed":
            return self.records(self.rows(version))
        if kind == "packed":
            return self.packed(version)
        if kind == "part":
            return self.records(self.rows(version)[int(rest[0]) :: 2])
        if kind == "events":
            return self.records(self.events(version)[int(exchange.parameters.get("since", 0)) :])
        if kind == "paged":
            # Its tokens hold on to one version, as a server's snapshot would.
            version, page = map(int, exchange.parameters.get("at", f"{version}-0").split("-"))
            rows = [(id, version) for id in range(page, self.size, 5)]
            return {"data": self.records(rows), "more": f"{version}-{page + 1}" if page < 4 else None}
        if kind == "tree.zip":
            return packing.zipped(self.tree(version))
        if kind == "large":
            return self.large(version)
        if rest == ["index"]:
            return [{"name": name} for name in self.tree(version)]
        return self.tree(version).get("/".join(rest), b"just removed")

    def expected(self, job: str, version: int):
        """A table's sorted rows, or a folder's files."""
        if job in ("keyed", "command", "each", "packed", "query", "tap"):
            return self.rows(version)
        if job == "pattern":
            return [(day, day) for day in range(max(1, version - 2), version + 1)]
        if job == "keyless":
            return [(id, f"v{version}") for id, _ in self.rows(version)]
        if job == "paged":
            return [(id, version) for id in range(self.size)]
        if job == "cursor":
            return self.events(version)
        return {"large": self.large(version)} if job in ("file", "printed") else self.tree(version)

    def copy(self, job: str, definition: dict):
        """What the job's destination holds now. None is a table that isn't there."""
        if "database" not in definition:
            files = self.project.files(f"out/{job}")
            # The far end of a push writes beside each file, under a hidden name.
            hidden = {"git": ".git/", "push": "/."}.get(job)
            return {name: content for name, content in files.items() if not hidden or hidden not in name}
        if not (self.project / definition["database"]).exists():
            return None
        try:
            # In one query, so that tables which don't change together show as rows that differ.
            names = list(definition.get("tables", [job]))
            rows = " UNION ALL ".join(f'SELECT id, value FROM "{name}"' for name in names)
            found = self.project.query(f"SELECT * FROM ({rows}) ORDER BY id", definition["database"])
            copies = [found[index :: len(names)] for index in range(len(names))]
            return copies[0] if all(copy == copies[0] for copy in copies) else found
        except sqlite3.OperationalError as error:
            if "no such table" not in str(error):
                raise

    def server_versions(self, job: str, definition: dict, tables: dict, among: list) -> list:
        """Those of these versions that all of the job's tables hold. None stands for no tables."""
        names = definition.get("tables") or [definition["table"]]
        # A column has one type there, so a number may have become text.
        copies = [sorted((row["id"], str(row["value"])) for row in tables[name]) if name in tables else None for name in names]

        def whole(version):
            return version and [(id, str(value)) for id, value in self.expected(job.removeprefix("pg_"), version)]

        return [version for version in among if copies == [whole(version)] * len(names)]

    def behind(self, jobs: dict) -> list:
        """The jobs whose copy is not the present version."""
        return [
            name
            for name, job in jobs.items()
            if name != "bare" and self.copy(name, job) != self.expected(name, self.version)
        ]

    def await_copies(self, jobs: dict) -> None:
        for name, job in jobs.items():
            eventually(f"{name} comes to equal its source", lambda: not self.behind({name: job}))

    def rows(self, version: int) -> list:
        """Rows come and go, and every third version has values of another type."""
        return [(id, f"0{version}" if version % 3 == 0 else version) for id in range(version, version + self.size)]

    def messages(self, version: int) -> str:
        """Two streams, each sent whole under a version, with a state between them."""
        lines = []
        for stream in ("tap", "tap_twin"):
            about = {"stream": stream, "version": version}
            lines.append({"type": "SCHEMA", "stream": stream, "schema": {}, "key_properties": ["id"]})
            lines += [{"type": "RECORD", "record": record} | about for record in self.records(self.rows(version))]
            lines += [{"type": "ACTIVATE_VERSION"} | about, {"type": "STATE", "value": about}]
        return "".join(json.dumps(line) + "\n" for line in lines)

    def events(self, version: int) -> list:
        return [(id, id % 7) for id in range(version * 3)]

    def large(self, version: int) -> bytes:
        return hashlib.sha256(bytes(str(version), "ascii")).digest() * (self.size * 40)

    @functools.lru_cache(8)
    def packed(self, version: int) -> bytes:
        rows = self.rows(version)
        records = [record | {"lines": [record]} for record in self.records(rows)]
        sheet = packing.workbook([packing.row(*row) for row in [("id", "value"), *rows]])
        return packing.zipped({"rows.json": json.dumps(records), "rows.xlsx": sheet})

    @functools.lru_cache(8)
    def tree(self, version: int) -> dict:
        numbers = range(version, version + 4)
        return {f"{n % 2}/{n}.bin": f"{n} {version}\n".encode() * (self.size * 10) for n in numbers}

    @staticmethod
    def records(rows: list) -> list:
        return [{"id": id, "value": value} for id, value in rows]
