"""Loading 200,000 orders from a zip and from a workbook, beside the plain CSV and python-calamine."""

import subprocess
import zipfile
from pathlib import Path

from harness import check, install, orders, race
from tables import ROWS, digest, load, peer

WRITE = """
import csv, sys, xlsxwriter
with xlsxwriter.Workbook(sys.argv[2]) as book, open(sys.argv[1], encoding="utf-8", newline="") as text:
    sheet, rows = book.add_worksheet(), csv.reader(text)
    sheet.write_row(0, 0, names := next(rows))
    for number, row in enumerate(rows, start=1):
        values = [float(v) if n in ("id", "quantity", "total", "gift") else v for n, v in zip(names, row)]
        sheet.write_row(number, 0, values)
"""
READ = """
import sys, python_calamine
print(len(python_calamine.CalamineWorkbook.from_path(sys.argv[1]).get_sheet_by_index(0).to_python()))
"""


def run(binary: Path) -> None:
    python = install("python-calamine", "xlsxwriter") / "python"
    plain, zipped, workbook = (orders(ROWS) / f"orders.{suffix}" for suffix in ("csv", "zip", "xlsx"))
    if not workbook.exists():
        with zipfile.ZipFile(zipped, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.write(plain, plain.name)
        subprocess.run([python, "-c", WRITE, plain, workbook], check=True)
    loads = [
        load(binary, "freshet, plain CSV", plain),
        load(binary, "freshet, zipped CSV", zipped),
        load(binary, "freshet, xlsx", workbook),
    ]
    reader = peer("python-calamine, only reading the xlsx", [python, "-c", READ, workbook])
    race("200,000 rows", [*loads, reader])
    check(len({digest(each.folder) for each in loads}) == 1, "all tables agree")
    check(int(reader.output) == ROWS + 1, "python-calamine reads every row")
