"""real_logins.py FRESHET: holds a rotating refresh token against django-oauth-toolkit, across restarts and KILLs."""

import json
import os
import random
import shutil
import sqlite3
import subprocess
import sys
import time
from pathlib import Path

from harness import SCRATCH, check, empty, install
from servers import free_port, serving

# A token that is presented twice revokes all that followed from it, and a new token revokes the last access token.
SITE = """
import sys, time, django
from datetime import timedelta
from django.conf import settings
settings.configure(
    SECRET_KEY="test", ALLOWED_HOSTS=["127.0.0.1"], ROOT_URLCONF=__name__, USE_TZ=True,
    INSTALLED_APPS=["django.contrib.auth", "django.contrib.contenttypes", "oauth2_provider"],
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": "site.db",
                           "OPTIONS": {"transaction_mode": "IMMEDIATE"}}},
    OAUTH2_PROVIDER={"ACCESS_TOKEN_EXPIRE_SECONDS": 2, "ROTATE_REFRESH_TOKEN": True,
                     "REFRESH_TOKEN_GRACE_PERIOD_SECONDS": 0, "REFRESH_TOKEN_REUSE_PROTECTION": True},
)
django.setup()
import uuid
from django.contrib.auth.models import User
from django.core.management import call_command
from django.http import JsonResponse
from django.urls import path
from django.utils import timezone
from oauth2_provider.models import AccessToken, Application, RefreshToken
from oauth2_provider.oauth2_backends import get_oauthlib_core
from oauth2_provider.views import TokenView

call_command("migrate", verbosity=0)
owner = {"user": User.objects.create(username="shop")}
owner["application"] = Application.objects.create(
    client_id="freshet", client_secret="client secret+1", hash_client_secret=False, client_type="confidential",
    authorization_grant_type="authorization-code", redirect_uris="https://example.com/", **owner)
for name in ["first-login-0001", "second-login-0002"]:
    access = AccessToken.objects.create(token=uuid.uuid4().hex, expires=timezone.now(), scope="read", **owner)
    RefreshToken.objects.create(token=name, access_token=access, token_family=uuid.uuid4(), **owner)

def token(request):
    reply = TokenView.as_view()(request)
    # The old token is spent, and the new one is still on its way.
    open("spent", "w").close()
    time.sleep(0.1)
    return reply

def things(request):
    is_valid, _ = get_oauthlib_core().verify_request(request, scopes=["read"])
    return JsonResponse([{"id": 1}], safe=False) if is_valid else JsonResponse({}, status=401)

urlpatterns = [path("token/", token), path("things/", things)]
call_command("runserver", "--noreload", "--skip-checks", f"127.0.0.1:{sys.argv[1]}")
"""


def main(binary: Path) -> None:
    python = install("django", "django-oauth-toolkit") / "python"
    site, folder, port = empty(SCRATCH / "oauth"), empty(SCRATCH / "logins"), free_port()
    shown = []

    def sync() -> subprocess.CompletedProcess:
        done = subprocess.run([binary, "sync"], cwd=folder, capture_output=True, text=True, check=False)
        shown.append(done.stdout + done.stderr)
        return done

    def replies(status: int) -> int:
        return (site / "server.log").read_text().count(f'"POST /token/ HTTP/1.1" {status} ')

    with serving([python, "-c", SITE, str(port)], port, site) as address:
        client = {"token_url": f"{address}/token/", "client_id": "freshet", "client_secret": "client secret+1"}
        job = {"from": f"{address}/things/", "auth": {"oauth2": client | {"refresh_token": "${LOGIN}"}}, "every": "1s"}
        (folder / "freshet.yaml").write_text(json.dumps({"jobs": {name: job | {"table": name} for name in "abc"}}))
        (folder / ".env").write_text("LOGIN=first-login-0001")
        for _ in range(5):
            check(sync().returncode == 0, f"three jobs at once get through: {shown[-1]}")
        check(replies(200) == 5, "the jobs of one process share one token")

        dice = random.Random(1)
        for number in range(30):
            (site / "spent").unlink(missing_ok=True)
            agent = subprocess.Popen([binary, "agent"], cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.STDOUT)
            while not (site / "spent").exists():
                time.sleep(0.002)
            # Every other one is killed with the new token on its way.
            time.sleep(dice.uniform(0, 2.5) * (number % 2))
            agent.kill()
            agent.wait()
        check(sync().returncode == 0 and replies(400) == 0, f"no token was spent twice: {shown[-1]}")
        print(f"django-oauth-toolkit: {replies(200)} rotations over 6 runs and 30 KILLs, none refused")

        with sqlite3.connect(site / "site.db") as database:
            query = "SELECT token FROM oauth2_provider_refreshtoken UNION SELECT token FROM oauth2_provider_accesstoken"
            tokens = [token.encode() for (token,) in database.execute(query) if token]
        files = [path for path in folder.rglob("*.db*") if path.is_file()]
        for content in [os.linesep.join(shown).encode(), *map(Path.read_bytes, files)]:
            check(len(tokens) > 30 and not any(token in content for token in tokens), "no token shows")

        shutil.rmtree(folder / ".freshet")
        check(sync().returncode == 1 and "state folder is lost" in shown[-1], f"the loss is explained: {shown[-1]}")
        (folder / ".env").write_text("LOGIN=second-login-0002")
        check(sync().returncode == 0, "a new login mends it")


if __name__ == "__main__":
    SCRATCH.mkdir(parents=True, exist_ok=True)
    main(Path(sys.argv[1]).resolve())
