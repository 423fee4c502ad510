"""Lineage queries through the client and HTTP, among a million builds on PostgreSQL."""

import random
import statistics
import tempfile
import time
from collections.abc import Callable, Sized

import psycopg

from rwmeta import Client
from tooling import servers

TASKS, RUNS, QUERIES, TARGET_MS = 10, 100, 200, 100

# Each workflow is a chain of ten tasks that has run a hundred times, each time on a new version of its source. Every
# task also reads the source, and the first reads one map that all workflows share. Volume s of workflow w is "wW-S",
# and 0 is the source. Builds are numbered run by run, so that one chain's rows lie far apart.
FILL = """
CREATE TEMPORARY TABLE grid AS
  SELECT w, s, r, w * ({tasks} + 1) + s + 1 AS volume, (r * ({tasks} + 1) + s) * {workflows} + w + 1 AS id
  FROM generate_series(0, {runs} - 1) r, generate_series(0, {tasks}) s, generate_series(0, {workflows} - 1) w
  ORDER BY id;
SET session_replication_role = replica;  -- The foreign keys hold by construction, and checking them takes minutes.
INSERT INTO volumes (id, team, name, shared, last_number, latest)
  SELECT volume, 'bench', 'w' || w || '-' || s, false, {runs}, {runs} FROM grid WHERE r = 0
  UNION ALL SELECT 0, 'bench', 'map', false, 1, 1;
INSERT INTO versions (id, volume_id, number, attempt, digest, files, size_bytes, kind, stage, created, created_by)
  SELECT id, volume, r + 1, 1, lpad(to_hex(id), 64, '0'), 0, 0, 'dataset', 'experiment', now(), 'bench'
  FROM (SELECT id, volume, r FROM grid UNION ALL SELECT 0, 0, 0) every;
INSERT INTO builds (id, team, uid, workflow, task, kind, key, commit, image, params, metrics, nodes, started,
                    finished, created_by, recipe, packages)
  SELECT id, 'bench', lpad(to_hex(id), 32, '0')::uuid, 'w' || w, 't' || s, 'model', lpad(to_hex(id), 64, '0'),
    repeat('a', 40), 'trainer@sha256:' || repeat('b', 64), '{{"rate": 0.01, "depth": 8}}', '{{"accuracy": 0.9}}',
    '["gpu01", "gpu02"]', now(), now(), 'bench', json_build_object('command', repeat('x', 500)), '[]'
  FROM grid WHERE s > 0;
INSERT INTO outputs SELECT id, 0, id FROM grid WHERE s > 0;
INSERT INTO inputs SELECT id, 0, id - {workflows}, true FROM grid WHERE s > 0;
INSERT INTO inputs SELECT id, 1, CASE WHEN s = 1 THEN 0 ELSE id - s * {workflows} END, true FROM grid WHERE s > 0;
INSERT INTO tasks (team, workflow, task, build_id)
  SELECT 'bench', 'w' || w, 't' || s, id FROM grid WHERE s > 0 AND r = {runs} - 1;
INSERT INTO followed SELECT team, workflow, task, position, volume_id, number
  FROM tasks JOIN inputs USING (build_id) JOIN versions ON versions.id = version_id;
ANALYZE;
"""


def _p95(label: str, query: Callable[[], Sized], expected: int) -> float:
    taken = []
    for _ in range(QUERIES):
        started = time.perf_counter()
        found = len(query())
        taken.append((time.perf_counter() - started) * 1000)
        if found != expected:
            raise RuntimeError(f"{label}: {found} results, where {expected} were put in")
    p95 = statistics.quantiles(taken, n=20, method="inclusive")[-1]
    print(f"{label} ({expected:,} results): median {statistics.median(taken):.0f} ms, p95 {p95:.0f} ms", flush=True)
    return p95


def run(builds: int) -> bool:
    workflows, rng = max(builds // (TASKS * RUNS), 1), random.Random(0)
    with servers.postgresql() as new_database, tempfile.TemporaryDirectory() as scratch:
        url = new_database()
        with servers.ServiceProcess(url, scratch) as service, psycopg.connect(url, autocommit=True) as db:
            db.execute(FILL.format(tasks=TASKS, runs=RUNS, workflows=workflows))
            db.execute("VACUUM")
            db.execute("CHECKPOINT")
            print(f"{workflows * TASKS * RUNS:,} builds; the target is a p95 under {TARGET_MS} ms")
            client = Client(service.url, service.token("bench"), home=scratch)

            def volume(step: int) -> str:
                return f"w{rng.randrange(workflows)}-{step}"

            def version() -> int:
                return rng.randint(1, RUNS)

            widest = min(1000, workflows * TASKS * RUNS)
            db.execute("UPDATE volumes SET latest = 1 WHERE name = 'w0-0'")
            slowest = max(
                _p95("upstream of a model", lambda: client.lineage(volume(TASKS), version()).builds, TASKS),
                _p95(
                    "downstream of a source", lambda: client.lineage(volume(0), version(), "downstream").builds, TASKS
                ),
                _p95("the builds of a model", lambda: list(client.builds(model=volume(TASKS))), RUNS),
                _p95("downstream of the map", lambda: client.lineage("map", 1, "downstream").builds, widest),
                _p95(f"stale among {workflows * TASKS:,} tasks", client.stale, TASKS),
            )
    return slowest < TARGET_MS
