"""Archives and workbooks for the trials, and those that swell when they are opened."""

import bz2
import io
import lzma
import tarfile
import zipfile

MIB = 1 << 20


def zipped(members: dict) -> bytes:
    """A member is a text, or a list of pieces of one. The same members give the same bytes."""
    result = io.BytesIO()
    with zipfile.ZipFile(result, "w") as archive:
        for name, content in members.items():
            entry = zipfile.ZipInfo(name)
            entry.compress_type = zipfile.ZIP_DEFLATED
            with archive.open(entry, "w") as member:
                for piece in content if isinstance(content, list) else [content]:
                    member.write(piece.encode() if isinstance(piece, str) else piece)
    return result.getvalue()


def workbook(rows: list, strings: list = (), prolog: str = "") -> bytes:
    """`rows` and `strings` are pieces of XML."""

    def relations(**parts) -> str:
        each = (f'<Relationship Id="{kind}" Type="x/{kind}" Target="{part}"/>' for kind, part in parts.items())
        return f"<Relationships>{''.join(each)}</Relationships>"

    return zipped(
        {
            "_rels/.rels": relations(officeDocument="xl/workbook.xml"),
            "xl/workbook.xml": '<workbook><sheets><sheet name="A" id="worksheet"/></sheets></workbook>',
            "xl/_rels/workbook.xml.rels": relations(worksheet="sheet.xml", sharedStrings="strings.xml"),
            "xl/sheet.xml": [prolog, "<worksheet><sheetData>", *rows, "</sheetData></worksheet>"],
            "xl/strings.xml": ["<sst>", *strings, "</sst>"],
        }
    )


def row(*values) -> str:
    cells = (f"<c t='{'str' if isinstance(value, str) else 'n'}'><v>{value}</v></c>" for value in values)
    return f"<row>{''.join(cells)}</row>"


def nested(depth: int) -> bytes:
    return zipped({"inner": nested(depth - 1) if depth > 1 else "a\n1\n"})


def sparse_tar() -> bytes:
    """One member of a terabyte, nearly all of it a hole."""
    result = io.BytesIO()
    with tarfile.open(fileobj=result, mode="w", format=tarfile.PAX_FORMAT) as archive:
        member = tarfile.TarInfo("a.csv")
        member.size = 2
        member.pax_headers = {"GNU.sparse.size": str(1 << 40), "GNU.sparse.map": f"{(1 << 40) - 2},2"}
        archive.addfile(member, io.BytesIO(b"a\n"))
    return result.getvalue()


def understated(archive: bytes, size: int) -> bytes:
    """The zip says that its member of that size has ten bytes."""
    return archive.replace(size.to_bytes(4, "little"), (10).to_bytes(4, "little"))


def page(body: str) -> str:
    return f"<html><body>{body}</body></html>"


LINES = b"1\n" * (MIB // 2)
LONG = f"<si><t>{'x' * MIB}</t></si>"
SHARED = '<c t="s"><v>0</v></c>'
SMALL, HTML = {"max_size": "32MiB"}, {"format": "html"}

# The name, the source's content, the job's keys, and words that the refusal must have.
BLOW_UPS = [
    ("a zip of 128 MiB", lambda: zipped({"a": [LINES] * 128}), SMALL, "max_size"),
    ("a zip that hides its size", lambda: understated(zipped({"a": [LINES] * 128}), 128 * MIB), SMALL, "damaged"),
    ("100 members of 1 MiB", lambda: zipped({f"{n}": LINES for n in range(100)}), SMALL | {"member": "*"}, "max_size"),
    ("16 GiB in xz", lambda: lzma.compress(LINES * 4, preset=1) * 4096, SMALL, "max_size"),
    ("16 GiB in bzip2", lambda: bz2.compress(b" " * (4 * MIB)) * 4096, SMALL, "max_size"),
    ("a terabyte in a sparse tar", sparse_tar, {}, "max_size"),
    ("zips inside zips", lambda: nested(50), {}, "times over"),
    ("200,001 members", lambda: zipped({str(n): "" for n in range(200_001)}), {}, "200,000 members"),
    ("a sheet of 128 MiB", lambda: workbook([row(1) * 40_000] * 128), SMALL, "max_size"),
    ("one long text in every row", lambda: workbook([f"<row>{SHARED}</row>" * 100_000], [LONG]), SMALL, "max_size"),
    ("one long text in every column", lambda: workbook([f"<row>{SHARED * 1000}</row>"], [LONG]), {}, "64 MiB"),
    ("400 MiB of shared strings", lambda: workbook([row("a")], [LONG] * 400), {}, "shared strings"),
    ("a cell of 11 MiB", lambda: workbook([row("x" * 11 * MIB)]), {}, "10 MiB"),
    ("a sheet of 2,001 columns", lambda: workbook([row(*range(2001))]), {}, "2,000"),
    ("a sheet nested a million deep", lambda: workbook(["<a>" * 1_000_000]), {}, "nested"),
    ("a tag of a million attributes", lambda: workbook(["<row", *(f' a{n}=""' for n in range(10**6))]), {}, "tag"),
    ("entities in a sheet", lambda: workbook([row("&e;")], prolog='<!DOCTYPE a [<!ENTITY e "e">]>'), {}, "DTD"),
    ("a page over 16 MiB", lambda: page("x" * 17 * MIB), HTML, "16 MiB"),
    ("a page of four million tags", lambda: page("<br>" * 4_000_000), HTML, "384 MiB"),
    ("a page nested a million deep", lambda: page("<div>" * 1_000_000), HTML, "nested"),
    (
        "one long cell that spans a table",
        lambda: page(f"<table><tr><td colspan=1000 rowspan=0>{'x' * 10_000}{'<tr>' * 100_000}</table>"),
        SMALL | HTML,
        "max_size",
    ),
]
