"""What a task has built before: which build can be reused, why none can, and its `previous` version."""

from collections.abc import Container
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from rwmeta import api
from rwmeta.client.core import Client
from rwmeta.errors import NotFound
from rwmeta.workflow.recipe import Recipe


def current(client: Client, workflow: str, task: str, experiment: bool = False) -> api.Current:
    route = f"/workflows/{workflow}/tasks/{task}"
    return client._connection.call(api.Current, "GET", route, experiment=experiment)


@dataclass
class History:
    client: Client
    recipe: Recipe

    def _last(self, experiment: bool) -> api.FullBuild | None:
        with suppress(NotFound):
            return self.client.build(current(self.client, self.recipe.workflow, self.recipe.name, experiment).build)
        return None

    @cached_property
    def _teams(self) -> api.FullBuild | None:
        return self._last(experiment=False)

    @cached_property
    def _own(self) -> api.FullBuild | None:
        """The caller's experiment, if that was their last run."""
        return self._last(experiment=True)

    def reusable(
        self, key: str, committed: bool, stale_inputs: bool, among: Container[int] | None
    ) -> tuple[api.Build | None, str | None]:
        """Return a build with this key, or why those that have it will not do. A forced one replaces the earlier."""
        listed = self.client._connection.each(api.Build, "/builds", key=key)
        same = [build for build in listed if among is None or build.id in among]
        cause = None
        teams = self._teams and self._teams.id
        for build in sorted(same, key=lambda build: (not build.commit, build.id != teams, -build.id)):
            if committed and not build.commit:  # It could never be promoted.
                cause = cause or f"build {build.id} was made before its code was committed"
            elif not stale_inputs and self.client.build(build.id).stale:
                cause = f"build {build.id} was derived from a file that has been erased"
            elif lost := next((link for link in build.outputs if not self._is_whole(link)), None):
                cause = f"{lost.volume} version {lost.version} is damaged, missing or erased"
            else:
                return build, None
        return None, cause

    def _is_whole(self, link: api.Link) -> bool:
        version = self.client.version(link.volume, link.version)
        return bool(version.files and not version.erased_files and self.client._is_sound(version))

    def changes(self, pins: dict[str, str]) -> str:
        last = self._teams if self.recipe.rebuilding else self._own or self._teams
        if last is None:
            return "it has not run before"
        if not (before := (last.recipe or {}).get("pinned")):
            return f"build {last.id} is from an earlier release, or from another program"
        changed = [name for name in pins | before if pins.get(name) != before.get(name)]
        more = f" and {len(changed) - 5} more" if len(changed) > 5 else ""
        return f"{', '.join(changed[:5]) or 'what it uses outside its code'}{more} changed since build {last.id}"

    def previous(self, latest: api.Version) -> api.Version:
        """The version on which the task last succeeded, so that a version it refused never becomes the baseline.

        With nothing new to look at, the comparison stays the one that was made.
        """
        if compared := self._compared(latest):
            new, old = compared
            link = old if new.digest == latest.digest else new
            version = self.client.version(link.volume, link.version)
        else:
            earlier = [version for version in self.client.versions(latest.volume) if version.version < latest.version]
            version = next((version for version in reversed(earlier) if version.files and version.was_latest), latest)
        return version if version.files else latest

    def has_accepted(self, latest: api.Version) -> bool:
        compared = self._compared(latest)
        return bool(compared and compared[0].digest == latest.digest)

    def _compared(self, latest: api.Version) -> tuple[api.Link, api.Link] | None:
        """The newer and the older version of a volume that the task last succeeded on."""
        teams, own = (_read(build, latest.volume) for build in (self._teams, self._own))
        if own is None or (teams and teams[0].digest == latest.digest):
            return teams
        if own[0].digest == latest.digest:
            return own
        # An experiment accepts data that the team has, and not what another experiment made.
        later = (teams[0].version if teams else 0) < own[0].version < latest.version
        return own if later and self.client.version(latest.volume, own[0].version).was_latest else teams


def _read(build: api.Build | None, volume: str) -> tuple[api.Link, api.Link] | None:
    used = {link.follows: link for link in (build.inputs if build else ()) if link.volume == volume}
    return (used[True], used.get(False, used[True])) if True in used else None
