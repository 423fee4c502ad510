"""Runs work side by side in threads: in the order of a graph, and within a number of slots."""

import threading
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from graphlib import TopologicalSorter
from queue import SimpleQueue

from rwmeta.client.upload import workers
from rwmeta.workflow.recipe import Recipe


class Slots:
    """Limits what runs at once. One that asks for more than there are runs alone."""

    def __init__(self, count: int) -> None:
        self.count = self._free = count
        self._gpus_free = True
        self._changed = threading.Condition()

    @contextmanager
    def take(self, wanted: int, all_gpus: bool) -> Iterator[None]:
        wanted = min(wanted, self.count)
        with self._changed:
            self._changed.wait_for(lambda: self._free >= wanted and (self._gpus_free or not all_gpus))
            self._free -= wanted
            self._gpus_free &= not all_gpus
        try:
            yield
        finally:
            with self._changed:
                self._free += wanted
                self._gpus_free |= all_gpus
                self._changed.notify_all()


def needs_of(recipes: Sequence[Recipe], team: str) -> list[list[int]]:
    """Return, for each recipe, the places of the earlier ones that it must wait for."""
    last: dict[object, int] = {}  # By task, and by the volume that it writes.
    found = []
    for place, recipe in enumerate(recipes):
        read = [str(given.name).removeprefix(f"{team}/") for given in recipe.inputs if given.waits]
        written = [output.name for output in recipe.outputs]
        wanted = (*read, *written, *((recipe.workflow, task) for task in recipe.after))
        found.append(sorted({last[name] for name in wanted if name in last}))
        last |= dict.fromkeys([(recipe.workflow, recipe.name), *written], place)
    return found


def in_order(
    needs: Sequence[Collection[int]], work: Callable[[int], object], threads: int, interrupted: Callable[[], object]
) -> dict[int, BaseException]:
    """Call ``work`` with each place whose needs have succeeded, and return what the calls raised."""
    graph, ended = TopologicalSorter(dict(enumerate(needs))), SimpleQueue[Future[object]]()
    graph.prepare()
    running: dict[Future[object], int] = {}
    errors: dict[int, BaseException] = {}
    with workers(threads) as pool:
        try:
            while True:
                for place in sorted(graph.get_ready()):
                    running[future := pool.submit(work, place)] = place
                    future.add_done_callback(ended.put)
                if not running:
                    return errors
                place = running.pop(future := ended.get())
                if error := future.exception():
                    errors[place] = error
                else:
                    graph.done(place)
        except KeyboardInterrupt:
            interrupted()
            raise
