"""Loading 200,000 orders from a tap's canned messages, beside the same rows as JSON Lines."""

import json
from pathlib import Path

from harness import check, freshet, orders, race
from tables import ROWS, digest

TAP = """case "$*" in
  --about) exit 2 ;;
  *--discover) echo '{"streams": [{"tap_stream_id": "orders"}]}' ;;
  *) exec cat "$0" ;;
esac"""


def write_messages(lines: Path, messages: Path) -> None:
    """As the SDK writes them: a time on each record, and a state after every 10,000."""
    with open(lines, encoding="utf-8") as records, open(messages, "w", encoding="utf-8") as output:
        print(json.dumps({"type": "SCHEMA", "stream": "orders", "schema": {}, "key_properties": ["id"]}), file=output)
        for number, record in enumerate(records, start=1):
            output.write(f'{{"type":"RECORD","stream":"orders","record":{record.strip()},')
            output.write('"time_extracted":"2026-03-01T09:30:00.123456+00:00"}\n')
            if number % 10_000 == 0:
                print(json.dumps({"type": "STATE", "value": {"bookmarks": {"orders": {"id": number}}}}), file=output)


def run(binary: Path) -> None:
    lines, messages = orders(ROWS) / "orders.jsonl", orders(ROWS) / "orders.singer"
    write_messages(lines, messages)
    table = {"table": "orders", "key": "id"}
    contenders = [
        freshet(binary, "freshet, JSON Lines from a file", {"from": str(lines)} | table),
        freshet(binary, "freshet, JSON Lines from a command", {"run": ["cat", str(lines)]} | table),
        freshet(binary, "freshet, Singer messages from a tap", {"tap": ["sh", "-c", TAP, str(messages)]}),
    ]
    race("200,000 rows", contenders)
    check(len({digest(each.folder) for each in contenders}) == 1, "all tables agree")
