"""Reading 200 numbered pages from a server that takes 50 ms for each, in turn and side by side."""

import json
import sqlite3
import sys
import time
from pathlib import Path

from harness import check, freshet, race

sys.path.append(str(Path(__file__).parents[1] / "Stress"))
from upstream import serving  # noqa: E402

PAGES, SIZE = 200, 100


def answer(exchange) -> None:
    time.sleep(0.05)
    page = int(exchange.parameters["page"])
    ids = range((page - 1) * SIZE, page * SIZE) if page <= PAGES else []
    exchange.reply(json.dumps([{"id": id, "name": f"order {id}"} for id in ids]).encode())


def run(binary: Path) -> None:
    with serving(answer) as address:
        job = {"from": address, "table": "orders", "key": "id"}
        pages = {"by": "number", "param": "page"}
        contenders = [
            freshet(binary, f"freshet, `parallel: {width}`", job | {"pages": pages | {"parallel": width}}, is_slow=True)
            for width in (1, 4, 16)
        ]
        race("200 pages at 50 ms", contenders)
    for each in contenders:
        with sqlite3.connect(each.folder / "data.db") as database:
            ids = [id for (id,) in database.execute("SELECT id FROM orders")]
        check(ids == list(range(PAGES * SIZE)), "every row is there, in order")
