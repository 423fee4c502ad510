import os
import shutil
import venv

import pytest

from helpers import Bench, Site, put
from rwmeta.service.backend import laptop_backend, open_backend
from tooling import servers


@pytest.fixture(scope="session")
def bare_python(tmp_path_factory):
    """A Python with no packages for tasks, since each task looks through those of the one on its PATH."""
    venv.create(prefix := tmp_path_factory.mktemp("python"), symlinks=True)
    return prefix / "bin"


@pytest.fixture(autouse=True)
def _isolated(tmp_path, monkeypatch, bare_python):
    monkeypatch.setenv("PATH", f"{bare_python}:{os.environ['PATH']}")
    for name in [name for name in os.environ if name.startswith(("RWMETA_", "MLFLOW_TRACKING", "GIT_", "PYTHONPATH"))]:
        monkeypatch.delenv(name)
    for name, value in {**servers.NO_CALLS_OUT, "RWMETA_HOME": str(tmp_path / "home dir")}.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("rwmeta.workflow.attempts.FIRST_PAUSE_SECONDS", 0)


@pytest.fixture(scope="session")
def new_database():
    with servers.postgresql("fsync=off") as create:
        yield create


@pytest.fixture(scope="session")
def new_bucket():
    with servers.minio() as env, pytest.MonkeyPatch.context() as patch:
        for name, value in env.items():
            patch.setenv(name, value)
        yield lambda: f"s3://{servers.new_bucket()}/some prefix"


@pytest.fixture(scope="session")
def empty_sqlite(tmp_path_factory):
    home = tmp_path_factory.mktemp("template")
    laptop_backend(home).database.engine.dispose()
    return home / "metadata.db"


@pytest.fixture(scope="session")
def site():
    """One application for all tests, since building its routes takes longer than most of them."""
    served = Site()
    yield served
    served.service.stop()


@pytest.fixture
def laptop(site, tmp_path, empty_sqlite):
    """SQLite and a folder."""
    database = shutil.copy(empty_sqlite, tmp_path)
    with site.on(open_backend(f"sqlite:///{database}", str(tmp_path / "store"))):
        yield site


@pytest.fixture
def cluster(site, new_database, new_bucket):
    """PostgreSQL and MinIO."""
    with site.on(open_backend(new_database(), new_bucket())):
        yield site


@pytest.fixture(params=["laptop", "cluster"])
def either(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def bench(laptop):
    put(laptop.red, "data", "one")
    return Bench(laptop.red)


@pytest.fixture
def rwmeta(laptop, monkeypatch, capfd):
    """Runs a command line in this process, and returns its status, output and errors."""
    from rwmeta.cli.main import main

    monkeypatch.setenv("RWMETA_URL", laptop.service.url)
    monkeypatch.setenv("RWMETA_TOKEN", laptop.tokens["red"])

    def run(line, *more):
        capfd.readouterr()
        status = main([*line.split(), *map(str, more)])
        return status, *capfd.readouterr()

    return run
