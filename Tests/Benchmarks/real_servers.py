"""real_servers.py FRESHET: syncs from Datasette and Django REST Framework, and compares the copies."""
import json
import sqlite3
import subprocess
import sys
import time
from pathlib import Path

from harness import SCRATCH, check, empty, install
from servers import free_port, serving

DJANGO_SITE = """
import sys, django
from django.conf import settings
settings.configure(
    SECRET_KEY="test", ALLOWED_HOSTS=["127.0.0.1"], ROOT_URLCONF=__name__,
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": "source.db"}},
    REST_FRAMEWORK={
        "DEFAULT_AUTHENTICATION_CLASSES": [], "UNAUTHENTICATED_USER": None, "PAGE_SIZE": 100,
        "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
        "DEFAULT_PAGINATION_CLASS": "rest_framework.pagination.PageNumberPagination",
        "DEFAULT_THROTTLE_CLASSES": ["rest_framework.throttling.AnonRateThrottle"],
        "DEFAULT_THROTTLE_RATES": {"anon": sys.argv[2]},
    },
)
django.setup()
from django.core.management import call_command
from django.db import models
from django.urls import path
from rest_framework import generics, serializers

class Thing(models.Model):
    code = models.TextField()
    price = models.FloatField(null=True)
    class Meta:
        app_label, db_table = "shop", "things"

class ThingSerializer(serializers.ModelSerializer):
    class Meta:
        model, fields = Thing, "__all__"

urlpatterns = [path("things/", generics.ListAPIView.as_view(queryset=Thing.objects.order_by("id"), serializer_class=ThingSerializer))]
call_command("runserver", "--noreload", "--skip-checks", f"127.0.0.1:{sys.argv[1]}")
"""

STEPS = [
    "SELECT 1",
    """INSERT INTO things VALUES (5001, 'né "w"', NULL); UPDATE things SET price = -1.25 WHERE id % 97 = 0;
       DELETE FROM things WHERE id % 50 = 0""",
]


def rows(path: Path) -> list:
    with sqlite3.connect(path) as database:
        return database.execute("SELECT id, code, price FROM things ORDER BY id").fetchall()


def make_source(name: str) -> Path:
    folder = empty(SCRATCH / name)
    with sqlite3.connect(folder / "source.db") as database:
        database.execute("CREATE TABLE things (id INTEGER PRIMARY KEY, code TEXT, price REAL)")
        database.executemany("INSERT INTO things VALUES (?, ?, ?)", [(n, f"{n:05}", n / 7) for n in range(1, 1201)])
    return folder


def follow(binary: Path, name: str, folder: Path, job: dict, steps: list) -> None:
    job |= {"table": "things", "key": "id", "delete_missing": True}
    (folder / "freshet.yaml").write_text(json.dumps({"jobs": {"things": job}}))
    for step in steps:
        with sqlite3.connect(folder / "source.db") as database:
            database.executescript(step)
        while True:
            run = json.loads(subprocess.run([binary, "sync", "--json"], cwd=folder, capture_output=True).stdout)[0]
            if run["requests"] > 0:
                print(f"{name}: {run['state']}, +{run['added']} ~{run['updated']} -{run['removed']}, {run['requests']} requests")
            if run["state"] != "deferred":
                break
            time.sleep(2)
        check(rows(folder / "data.db") == rows(folder / "source.db"), f"the copy equals {name}'s table: {run}")


def main(binary: Path) -> None:
    programs = install("datasette", "django", "djangorestframework")
    folder, port = make_source("datasette"), free_port()
    with serving([programs / "datasette", "source.db", "--host", "127.0.0.1", "--port", str(port)], port, folder) as address:
        pages = {"by": "token", "path": "next", "param": "_next"}
        follow(binary, "Datasette", folder, {"from": f"{address}/source/things.json?_shape=objects", "records": "rows", "pages": pages}, STEPS)
        for shape in ("arrays", "objects", "array"):
            added = empty(SCRATCH / "added")
            for words in (["add", f"{address}/source/things.json?_shape={shape}&_facet=price", "--name", "things"], ["sync"]):
                check(subprocess.run([binary, *words], cwd=added, capture_output=True).stderr == b"", f"{words} gives no warning")
            check(rows(added / "data.db") == rows(folder / "source.db"), f"what `add` wrote for {shape} syncs whole")

    # The first limit is waited out within the run. The second defers it, and the next run resumes.
    for rate, steps in (("5/s", STEPS), ("8/m", STEPS[:1])):
        folder, port = make_source("django"), free_port()
        with serving([programs / "python", "-c", DJANGO_SITE, str(port), rate], port, folder) as address:
            follow(binary, f"Django REST Framework at {rate}", folder, {"from": f"{address}/things/"}, steps)
        check(" 429 " in (folder / "server.log").read_text(), "Django throttled the sync")


if __name__ == "__main__":
    SCRATCH.mkdir(parents=True, exist_ok=True)
    main(Path(sys.argv[1]).resolve())
