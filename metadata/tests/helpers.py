import json
import shutil
import socket
import subprocess
import threading
import time
import uuid
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import psycopg
import urllib3
import uvicorn
from blake3 import blake3

from rwmeta import Client, Engine, Workflow, api
from rwmeta.places import blob_name
from rwmeta.service import rights, tokens
from rwmeta.service.app import create_app
from rwmeta.service.backend import Backend
from rwmeta.service.stores import FolderStore

PINS = {"commit": "a" * 40, "image": f"trainer@sha256:{'b' * 64}", "nodes": ["gpu01"]}


class Served:
    """Serves an application from a thread, on a free loopback port."""

    def __init__(self, app):
        listener = socket.create_server(("127.0.0.1", 0))
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        # The tests' clients do not retry, so one would fail if an idle connection were closed just as it is used again.
        config = uvicorn.Config(app, log_config=None, lifespan="off", ws="none", timeout_keep_alive=3600)
        self._server = uvicorn.Server(config)
        threading.Thread(target=self._server.run, args=([listener],), daemon=True).start()

    def stop(self):
        self._server.should_exit = True


class Site:
    """A service with the teams red and blue."""

    backend: Backend

    @contextmanager
    def on(self, backend):
        self.backend = self.app.state.backend = backend
        self.tokens = {team: tokens.add(backend.database, team, f"{team}-ci") for team in ("red", "blue")}
        self.red, self.blue = (Client(self.service.url, token, retries=0) for token in self.tokens.values())
        for team in self.tokens:
            for right in ("thresholds", "production"):
                granted = api.RightChange(name=f"{team}-ci", right=right, granted=True)
                rights.change(backend.database, backend.store, team, "test", granted)
        with self.red, self.blue:
            yield
        backend.database.engine.dispose()

    def __init__(self):
        self.app = create_app(None, lambda token: tokens.identify(self.backend.database, token))
        self.service = Served(self.app)

    def member(self, name):
        """Another member of the team red, with a home of their own and no rights."""
        return Client(self.service.url, tokens.add(self.backend.database, "red", name), home=name, retries=0)

    def new_team(self, team):
        return tokens.add(self.backend.database, team, "ci")

    def http(self, method, path, body=None, team="red"):
        headers = {"Authorization": f"Bearer {self.tokens.get(team, team)}"}
        url = f"{self.service.url}/v1{path}"
        return urllib3.request(method, url, json=body, headers=headers, retries=False, timeout=120)

    def has_blob(self, content):
        return self.backend.store.sizes([blob_name("red", digest(content))]) != [None]

    def overwrite_blob(self, content, other):
        name, store = blob_name("red", digest(content)), self.backend.store
        if other is None:
            store.delete([name])
        elif isinstance(store, FolderStore):
            (store.root / name).parent.mkdir(parents=True, exist_ok=True)
            (store.root / name).touch()
            (store.root / name).chmod(0o644)
            (store.root / name).write_bytes(other)
        else:
            assert urllib3.request("PUT", store.write_locations({name: len(other)})[0], body=other).status == 200


class Bench:
    """Runs workflows of shell tasks, each of which notes that it ran."""

    def __init__(self, client):
        self.client, self.engine, self.log, self.code = client, Engine(client), Path("log").absolute(), folder({})

    def task(self, name, script, inputs=(), **more):
        return {
            "name": name,
            "command": ["sh", "-ec", f'echo {name} >> "$LOG"; {script}', "sh"],
            "env": {"LOG": str(self.log)},
            "inputs": [{"name": volume, "mount_path": f"/{volume}"} for volume in inputs],
            "outputs": [{"name": name, "mount_path": "/out"}] if "/out" in script else [],
            **more,
        }

    def scripted(self, name, script, inputs=(), **more):
        """A task whose script is in its code, so that the files which it names are in no key.

        `$HERE` is the test's folder, and `await NAME` waits for a file there.
        """
        start = (
            'HERE=${LOG%/*}; await() { for _ in $(seq 1200); do [ -e "$HERE/$1" ] && return; sleep 0.05; done; false; }'
        )
        folder({f"{name}.sh": f"{start}\n{script}\n"}, self.code)
        settings = {
            "code": [f"{name}.sh"],
            "outputs": [{"name": name, "mount_path": "out"}] if "out/" in script else [],
        }
        settings["inputs"] = [{"name": volume, "mount_path": volume} for volume in inputs]
        return self.task(name, f". ./{name}.sh") | settings | more

    def workflow(self, *tasks, name="w"):
        return Workflow.model_validate({"name": name, "tasks": tasks})

    def run(self, *tasks, name="w", parallel=None, **choices):
        engine = Engine(self.client, parallel=parallel) if parallel else self.engine
        return engine.run(self.workflow(*tasks, name=name), self.code, **choices)

    def record(self):
        """The newest run."""
        return self.client.run(next(self.client.runs()).id)

    def states(self):
        return [attempt.state for attempt in self.record().attempts]

    def output(self):
        return "".join(log.text for log in self.client.logs(self.record().id))

    def run_file(self, *tasks, name="w", committed=False):
        """Run the tasks from a file beside their code, which can be committed first."""
        (file := self.code / f"{name}.yml").write_text(json.dumps({"name": name, "tasks": tasks}))
        if committed:
            commit(self.code)
        return self.engine.run(file)

    def ran(self):
        """The tasks that ran since the last call."""
        names = self.log.read_text().split() if self.log.exists() else []
        self.log.unlink(missing_ok=True)
        return names


def as_administrator(database, *statements):
    """Run SQL on the server of a PostgreSQL database. `{name}` stands for that database's name."""
    url = database.engine.url
    server = url.set(drivername="postgresql", database="postgres").render_as_string(hide_password=False)
    with psycopg.connect(server, autocommit=True) as connection:
        for statement in statements:
            connection.execute(statement.format(name=url.database))


def back_up(database):
    """Copy a database, and return a function that puts the copy in its place."""
    database.engine.dispose()
    copy = f"c{uuid.uuid4().hex}"
    if database.engine.name == "sqlite":
        return partial(shutil.copy, shutil.copy(database.engine.url.database, copy), database.engine.url.database)
    as_administrator(database, f"CREATE DATABASE {copy} TEMPLATE {{name}}")
    steps = ["DROP DATABASE {name} WITH (FORCE)", f"CREATE DATABASE {{name}} TEMPLATE {copy}"]
    return partial(as_administrator, database, *steps)


def until(condition):
    """Wait for something that must come. The limit only keeps a broken test from hanging."""
    deadline = time.monotonic() + 120
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


def digest(content):
    return blake3(content).hexdigest()


def entry(path, content):
    return {"path": path, "digest": digest(content), "size": len(content)}


def folder(files, place=None):
    root = Path(place or uuid.uuid4().hex).absolute()
    root.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return root


def contents(root):
    return {str(path.relative_to(root)): path.read_bytes() for path in Path(root).rglob("*") if path.is_file()}


def fetched(client, volume, version=None):
    client.get(volume, to := Path(uuid.uuid4().hex), version)
    return contents(to)


def put(client, volume, content):
    return client.create(volume, folder({"file": content}))


def new_build(client, task, inputs, outputs, **facts):
    """A build that reads the latest version of each input, and writes new bytes to each output."""
    now = datetime.now(UTC)
    described = {"uid": uuid.uuid4(), "workflow": "w", "kind": "dataset", "started": now, "finished": now, **PINS}
    uses = [{"volume": volume, "version": client.version(volume).version} for volume in inputs]
    drafts = [client.draft(volume, folder({"file": uuid.uuid4().hex})) for volume in outputs]
    return api.NewBuild.model_validate({**described, "task": task, "inputs": uses, "outputs": drafts, **facts})


def record(client, task, inputs, outputs, **facts):
    return client.record(new_build(client, task, inputs, outputs, **facts))


def git(root, *arguments):
    settings = ["user.name=test", "user.email=test@example.com", "protocol.file.allow=always"]
    options = [word for setting in settings for word in ("-c", setting)]
    return subprocess.check_output(["git", "-C", root, *options, *arguments], text=True).strip()


def commit(root):
    for arguments in (["init", "-q"], ["add", "."], ["commit", "-q", "--no-gpg-sign", "--allow-empty", "-mChange"]):
        git(root, *arguments)
    return git(root, "rev-parse", "HEAD")


_FILES_UNTIL_0006 = """
    version_id INTEGER NOT NULL, path TEXT NOT NULL, team TEXT NOT NULL, digest TEXT NOT NULL, size BIGINT NOT NULL,
    executable BOOLEAN NOT NULL, attempt INTEGER NOT NULL, CONSTRAINT pk_files PRIMARY KEY (version_id, path),
    CONSTRAINT fk_files_team_digest FOREIGN KEY (team, digest) REFERENCES blobs (team, digest),
    CONSTRAINT fk_files_version_id FOREIGN KEY (version_id) REFERENCES versions (id)
"""


def as_schema(database, revision):
    """Take from a database all that the migrations after a revision have added."""
    later = {
        "0006": [
            "CREATE TABLE old AS SELECT listing, path, team, digest, size, executable, attempt FROM files",
            "DROP TABLE files",
            f"CREATE TABLE files ({_FILES_UNTIL_0006})",
            *("INSERT INTO files SELECT * FROM old", "DROP TABLE old", "DROP INDEX ix_versions_listing_step"),
            "CREATE INDEX ix_files_digest_team ON files (digest, team)",
            *(f"ALTER TABLE versions DROP COLUMN {name}" for name in ("listing", "step")),
        ],
        "0005": [
            *(f"DROP TABLE {name}" for name in ("logs", "attempts", "run_tasks", "runs", "followed_production")),
            "ALTER TABLE volumes DROP COLUMN production",
        ],
        "0004": ["ALTER TABLE tasks DROP COLUMN definition"],
        "0003": [
            *(f"DROP TABLE {name}" for name in ("experiments", "own_latest", "rights", "erased_files", "erasures")),
            *("DROP TABLE stale_builds", "DROP TABLE former_files", "DROP INDEX ix_versions_volume_id_digest"),
            *(f"ALTER TABLE versions DROP COLUMN {name}" for name in ("was_latest", "erased_files", "stale")),
        ],
        "0002": ["ALTER TABLE blobs DROP COLUMN unused_since"],
        "0001": ["DROP TABLE followed", "DROP INDEX ix_tasks_build_id"],
    }
    with database.writing() as db:
        for statement in (statement for after in later if after >= revision for statement in later[after]):
            db.exec_driver_sql(statement)
        db.exec_driver_sql(f"UPDATE alembic_version SET version_num = '{revision}'")
