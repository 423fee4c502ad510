"""Makes a task's completions a Spark cluster. The scheduler has admitted them together, under the team's quota.

The first runs Spark's standalone master and the driver, and each runs a worker. Where no MASTER_ADDR is given, as on
a laptop, the first runs Spark in local mode with the cores of all.
"""

import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from rwmeta.errors import Invalid, RwmetaError, needs_extra

JOIN_SECONDS = 300.0  # How long the completions wait for each other.
_POLL_SECONDS = 0.5
_LEAST_HEAP_MIB = 512
_TRIES = 4  # Of each of Spark's tasks. In local mode its default is one.
_ENDED = "done-spark"  # A job that Slurm requeues starts without the files done-*.
_PACKAGES = str(Path(__file__).parents[1])
_LOGGING = """rootLogger.level = warn
rootLogger.appenderRef.stderr.ref = stderr
appender.stderr.type = Console
appender.stderr.name = stderr
appender.stderr.target = SYSTEM_ERR
appender.stderr.layout.type = PatternLayout
appender.stderr.layout.pattern = Spark: %p %c{1}: %m%n%ex
logger.native.name = org.apache.hadoop.util.NativeCodeLoader
logger.native.level = error
"""


def _home() -> Path:
    with needs_extra("spark", "Spark"):
        import pyspark
    if not (os.environ.get("JAVA_HOME") or shutil.which("java")):
        raise Invalid("Spark needs Java 17 or 21: put `java` on PATH")
    return Path(pyspark.__file__).parent


def _write(file: Path, settings: Mapping[str, object]) -> Path:
    file.write_text("".join(f"{name} {value}\n".replace("\\", "\\\\") for name, value in settings.items()))
    return file


def _heap(share: float) -> str:
    """Java gets a share of the task's memory, since Python's processes need some too."""
    memory = os.environ.get("RWMETA_MEMORY")
    return f"{max(int(int(memory) * share) >> 20, _LEAST_HEAP_MIB)}m" if memory else "1g"


@dataclass(frozen=True)
class _Completion:
    """One of several on a cluster."""

    folder: Path  # The job's, which all of them see.
    first: bool
    host: str
    port: int

    def secret(self) -> str:
        """Without it, whoever reaches the master could run programs as this user."""
        with tempfile.NamedTemporaryFile("w", dir=self.folder) as draft, suppress(FileExistsError):
            print(secrets.token_urlsafe(64), end="", file=draft, flush=True)
            os.link(draft.name, self.folder / "spark-secret")
        return (self.folder / "spark-secret").read_text()

    def has_ended(self) -> bool:
        return self.folder / _ENDED in self.folder.iterdir()  # A listing makes NFS look again.

    def address(self, listening: bool) -> str | None:
        """Wait for the master's name, or for its port. Return our address on that network, unless the job ends."""
        deadline = time.monotonic() + JOIN_SECONDS
        while self.first or not self.has_ended():
            try:
                if not listening:
                    return socket.gethostbyname(self.host)
                with socket.create_connection((self.host, self.port), 10) as connection:
                    return str(connection.getsockname()[0])
            except OSError as error:
                if time.monotonic() > deadline:
                    raise RwmetaError(f"Spark's master at {self.host}:{self.port} is out of reach: {error}") from None
                time.sleep(_POLL_SECONDS)
        return None


@contextmanager
def _daemon(name: str, options: Sequence[object], env: Mapping[str, str]) -> Iterator[subprocess.Popen[bytes]]:
    command = [f"{_home()}/bin/spark-class", f"org.apache.spark.deploy.{name.lower()}.{name}", "--webui-port", "0"]
    with subprocess.Popen([*command, *map(str, options)], env=env, stdin=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.terminate()


def _join(me: _Completion, cores: int, scratch: Path, env: dict[str, str], stack: ExitStack) -> dict[str, object]:
    """Start the daemons, and return the driver's settings. Any completion but the first returns when the job ends."""
    secret, master = me.secret(), f"spark://{me.host}:{me.port}"
    guarded = {"spark.authenticate": True, "spark.authenticate.secret": secret, "spark.network.crypto.enabled": True}
    guarded["spark.network.crypto.authEngineVersion"] = 2
    # The daemons' pages cannot be turned off, and show the executors' output. So they ask for a token that nobody has.
    pages = "org.apache.spark.ui.JWSFilter"
    closed = {"spark.ui.filters": pages, f"spark.{pages}.param.secretKey": secrets.token_urlsafe(64)}
    shared = ["--properties-file", _write(scratch / "daemons", guarded | closed | {"spark.master.rest.enabled": False})]
    if me.first:
        env["SPARK_LOCAL_IP"] = str(me.address(listening=False))
        stack.enter_context(_daemon("Master", [*shared, "--host", env["SPARK_LOCAL_IP"], "--port", me.port], env))
    if not (address := me.address(listening=True)):
        return {}
    env["SPARK_LOCAL_IP"] = env["SPARK_LOCAL_HOSTNAME"] = address
    options = [*shared, "--cores", cores, "--memory", _heap(0.5), "--work-dir", scratch / "work", master]
    worker = stack.enter_context(_daemon("Worker", options, env))
    while not (me.first or me.has_ended()):
        if worker.poll() is not None:
            raise RwmetaError(f"Spark's worker ended with status {worker.returncode}")
        time.sleep(_POLL_SECONDS)
    return guarded | {
        "spark.master": master,
        "spark.driver.memory": _heap(0.2),
        "spark.executor.memory": _heap(0.5),
        "spark.cores.max": cores * int(os.environ["RWMETA_COMPLETIONS"]),
        "spark.scheduler.minRegisteredResourcesRatio": 1,
        "spark.scheduler.maxRegisteredResourcesWaitingTime": f"{JOIN_SECONDS:.0f}s",
    }


@contextmanager
def cluster() -> Iterator[dict[str, str] | None]:
    """Give the variables with which Spark's driver finds the cluster. A completion that has no driver gets None."""
    home, completions = _home(), int(os.environ.get("RWMETA_COMPLETIONS", "1"))
    first = completions == 1 or os.environ["JOB_COMPLETION_INDEX"] == "0"
    cores = int(os.environ.get("RWMETA_CPUS") or os.cpu_count() or 1)
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="spark-", ignore_cleanup_errors=True)))
        (scratch / "log4j2.properties").write_text(_LOGGING)
        # Executors work in folders of their own, and must still find the task's code and this rwmeta.
        modules = [*filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep)), ".", _PACKAGES]
        env = {**os.environ, "SPARK_HOME": str(home), "SPARK_CONF_DIR": str(scratch), "SPARK_LOCAL_DIRS": str(scratch)}
        env["PYTHONPATH"] = os.pathsep.join(str(Path(folder).absolute()) for folder in modules)
        env.setdefault("PYSPARK_PYTHON", sys.executable)
        if completions > 1 and (host := os.environ.get("MASTER_ADDR")):
            me = _Completion(Path(os.environ["RWMETA_METRICS"]).parent, first, host, int(os.environ["MASTER_PORT"]))
            settings = _join(me, cores, scratch, env, stack)
        else:
            me, env["SPARK_LOCAL_IP"], env["SPARK_LOCAL_HOSTNAME"] = None, "127.0.0.1", "127.0.0.1"
            settings = {"spark.master": f"local[{cores * completions},{_TRIES}]"}
            settings["spark.driver.memory"] = _heap(0.5 * completions)
        settings |= {"spark.ui.enabled": False, "spark.ui.showConsoleProgress": False}
        settings["spark.sql.session.timeZone"] = "UTC"  # Else a result would depend on the machine.
        settings["spark.hadoop.fs.file.impl"] = "org.apache.hadoop.fs.RawLocalFileSystem"  # It writes no .crc files.
        _write(scratch / "spark-defaults.conf", settings)
        yield env if first else None
    if me and first:
        (me.folder / _ENDED).touch()


def submit(arguments: Sequence[str]) -> None:
    with cluster() as env:
        if env and (status := subprocess.call([_home() / "bin/spark-submit", *arguments], env=env)):
            raise RwmetaError(f"the Spark job ended with status {status}")
