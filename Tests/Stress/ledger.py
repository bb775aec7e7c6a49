"""Triggers that log every write to a PostgreSQL schema, and the proof from that log that nothing went back."""

import collections
import itertools
import json

from postgres import Postgres
from project import check

# A table gets its triggers in the transaction that makes it, so not even a first load is missed.
TRIGGERS = """
CREATE SCHEMA trial;
CREATE TABLE trial.writes (
  number bigserial, xact bigint DEFAULT txid_current(), agent text DEFAULT current_setting('application_name'),
  relation text, action text, content jsonb);
CREATE INDEX ON trial.writes (agent, relation);

CREATE FUNCTION trial.note() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
  INSERT INTO trial.writes (relation, action, content)
  VALUES (TG_TABLE_NAME, TG_OP, coalesce(to_jsonb(NEW), to_jsonb(OLD)));
  RETURN NULL;
END $$;

CREATE FUNCTION trial.watch() RETURNS event_trigger LANGUAGE plpgsql AS $$
DECLARE made text;
BEGIN
  FOR made IN SELECT DISTINCT object_identity FROM pg_event_trigger_ddl_commands()
    WHERE object_type = 'table' AND schema_name = 'public'
      AND (object_identity !~ '_freshet_' OR object_identity ~ '_freshet_sources')
  LOOP
    EXECUTE format(
      'CREATE TRIGGER note AFTER INSERT OR UPDATE OR DELETE ON %s FOR EACH ROW EXECUTE FUNCTION trial.note()', made);
  END LOOP;
END $$;
CREATE EVENT TRIGGER watch ON ddl_command_end WHEN TAG IN ('CREATE TABLE') EXECUTE FUNCTION trial.watch();
"""


class Ledger:
    """For tables whose rows have an `id` that is never used again, and a `version` that only rises."""

    def __init__(self, server: Postgres):
        self.server = server
        server.sql(TRIGGERS)

    def has_written(self, agent: str, table: str | None = None, above: int = 0) -> bool:
        which = f"agent = '{agent}' AND relation {f'= {table!r}' if table else 'IS NOT NULL'}"
        query = f"SELECT 1 FROM trial.writes WHERE {which} AND (content ->> 'version')::bigint > {above} LIMIT 1"
        return bool(self.server.sql(query))

    def cursors(self) -> dict[str, int]:
        rows = self.server.rows("SELECT table_name, cursor FROM _freshet_sources WHERE cursor IS NOT NULL")
        return {row["table_name"]: json.loads(row["cursor"]) for row in rows}

    def prove(self, jobs: dict) -> tuple[int, int]:
        """Call it once the agents have stopped. Returns the numbers of commits and of writes."""
        writes = self.server.rows("SELECT * FROM trial.writes ORDER BY number")
        tables, cursors = self.server.tables("public"), self.cursors()
        by_job = collections.defaultdict(list)
        for write in writes:
            by_job[write["content"].get("table_name") or write["relation"].removesuffix("_history")].append(write)
        faults = []
        for name, job in jobs.items():
            replay = Replay(name, by_job[name])
            faults += replay.faults
            stored = sorted((row["id"], row["version"]) for row in tables[name])
            check(sorted(replay.rows.items()) == stored, f"the log accounts for every row of {name}")
            check(replay.cursor == cursors.get(name), f"the log accounts for the cursor of {name}")
            check((replay.cursor is not None) == ("cursor" in job), f"{name} has a cursor if its job does")
            if job.get("history"):
                history = tables[f"{name}_history"]
                kept = sorted((row["id"], row["version"]) for row in history)
                check(kept == sorted(replay.versions), f"the history of {name} has each version once")
                current = sorted((row["id"], row["version"]) for row in history if row["_valid_to"] is None)
                check(current == stored, f"the history of {name} agrees with its table")
        check(not faults, f"nothing goes back, but {len(faults)} writes did:\n  " + "\n  ".join(faults[:20]))
        return len({write["xact"] for write in writes}), len(writes)


class Replay:
    """One job's writes, commit by commit."""

    def __init__(self, table: str, writes: list[dict]):
        self.table, self.faults = table, []
        self.rows, self.gone, self.versions, self.cursor = {}, set(), [], None
        commits = [list(group) for _, group in itertools.groupby(writes, lambda write: write["xact"])]
        check(len(commits) == len({write["xact"] for write in writes}), f"no two commits to {table} overlap")
        for commit in commits:
            self.apply(commit)

    def apply(self, commit: list[dict]) -> None:
        before = dict(self.rows)
        for write in commit:
            if write["relation"] == self.table:
                self.write_row(write, before)
            elif write["relation"] == "_freshet_sources":
                self.write_cursor(write)
        # Without a key, a change is a removal and an addition. So only the end of a commit says what has gone.
        self.gone |= before.keys() - self.rows.keys()
        if self.cursor is not None and self.cursor > max(self.rows.values(), default=0):
            self.fault(commit[0], f"the cursor {self.cursor} is ahead of the rows")

    def write_row(self, write: dict, before: dict) -> None:
        key, version = write["content"]["id"], write["content"]["version"]
        if write["action"] == "DELETE":
            if self.rows.get(key) == version:
                del self.rows[key]
            return
        if key in self.gone:
            self.fault(write, f"row {key} was removed, and is back")
        elif version <= before.get(key, 0):
            self.fault(write, f"row {key} went from version {before[key]} to {version}")
        self.rows[key] = version
        self.versions.append((key, version))

    def write_cursor(self, write: dict) -> None:
        cursor = None if write["action"] == "DELETE" else json.loads(write["content"]["cursor"] or "null")
        if self.cursor is not None and (cursor is None or cursor < self.cursor):
            self.fault(write, f"the cursor went from {self.cursor} to {cursor}")
        self.cursor = cursor

    def fault(self, write: dict, what: str) -> None:
        self.faults.append(f"{self.table}, by {write['agent']} in transaction {write['xact']}: {what}")
