"""record_postgres.py FRESHET FOLDER: runs the config in FOLDER into a new PostgreSQL, and dumps that there.

Run it once for each new stored format, on a copy of the last folder. A released one is never recorded again.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from urllib.parse import quote

sys.path.insert(0, str(Path(__file__).parents[1] / "Stress"))
sys.path.insert(0, str(Path(__file__).parents[1] / "Benchmarks"))
import project as projects
from postgres import PASSWORD, postgres
from upstream import serving

if __name__ == "__main__":
    projects.BINARY, folder = (Path(word).resolve() for word in sys.argv[1:])
    with (
        projects.Project() as project,
        postgres() as server,
        serving(lambda exchange: exchange.reply((project / "served" / exchange.route[0]).read_bytes())) as address,
    ):
        url = server.url.replace("${PASSWORD}", quote(PASSWORD, safe=""))
        projects.ENVIRONMENT |= {"http_proxy": address, "DATABASE_URL": url}
        shutil.copytree(folder, project.folder, dirs_exist_ok=True)
        orders = (project / "served/orders.json").read_text()
        for text in [orders.replace("0.1", "0.25"), orders]:
            project.write("served/orders.json", text)
            project.sync()
        server.sql("ALTER TABLE shop.orders ADD note text; UPDATE shop.orders SET note = 'mine'")
        command = [server.programs / "pg_dump", "--inserts", "--no-owner", "-h", "127.0.0.1", "-p", str(server.port)]
        dump = subprocess.run(command, env=os.environ | server.login, stdout=-1, text=True, check=True).stdout
        lines = [line for line in dump.splitlines() if line and not line.startswith(("--", "\\", "SET "))]
        (folder / "data.sql").write_text("\n".join(lines) + "\n")
