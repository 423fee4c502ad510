"""The two things done with a switch: list its differences, and remove them."""

from dataclasses import dataclass, field
from typing import Protocol

from rackwright.adapters.switches import reading
from rackwright.adapters.switches.changes import SAVE, Change, Command, Impact, differences, divide, reopening
from rackwright.adapters.switches.reading import State, SwitchError
from rackwright.adapters.switches.session import RefusedError, Session, logged_in
from rackwright.adapters.switches.settings import Login, Settings
from rackwright.base.waiting import polls

STOP_SECONDS = 30  # The embedded SM stops some time after it is told to.


class Records(Protocol):
    """What is kept about one switch, outside it."""

    def back_up(self, running_config: str) -> str:
        """Keep the text, and return where."""

    def shut_ports(self) -> frozenset[int]:
        """The ports that a run was about to shut down, and is not known to have brought up again."""

    def note_shut_ports(self, ports: frozenset[int]) -> None: ...


@dataclass
class Outcome:
    """Filled in as a run goes, so that it is also true of a run that failed."""

    changes: list[Change] = field(default_factory=list)
    pending: list[Change] = field(default_factory=list)
    backup: str | None = None

    @property
    def erased(self) -> bool:
        return any(change.impact is Impact.ERASES for change in self.changes)


def _read(session: Session, settings: Settings) -> tuple[State, str]:
    running = session.send("show running-config")
    state = State(
        config=reading.config(running),
        ports=reading.ports(session.send("show interfaces ib status")),
        unsaved=reading.unsaved(session.send("show configuration files")),
        ntp_on=reading.ntp_on(session.send("show ntp")) if settings.ntp_servers else None,
        sm_on=reading.sm_on(session.send("show ib sm")) if settings.embedded_sm_off else None,
        split_ready=reading.split_ready(session.send("show system profile")) if settings.split_ports else None,
    )
    return state, running


def drift(login: Login, settings: Settings) -> list[str]:
    """One phrase for each way in which the switch differs from its settings. It changes nothing."""
    with logged_in(login) as session:
        state, _ = _read(session, settings)
        return [change.phrase for change in differences(state, settings) + ([SAVE] if state.unsaved else [])]


def _run(session: Session, command: Command, reboots: bool = False) -> None:
    try:
        session.send(command.text, confirm=command.asks, reboots=reboots)
    except RefusedError as refusal:
        if not command.otherwise:
            raise
        try:
            session.send(command.otherwise, confirm=command.asks)
        except RefusedError as second:
            raise RefusedError(f"{refusal}; {second}") from None


def _apply(session: Session, change: Change) -> None:
    try:
        for command in change.commands:
            _run(session, command, reboots=change.impact is Impact.ERASES)
    except RefusedError:
        if change.ports:  # A refused split must not leave its port down.
            _apply(session, reopening(reading.ports(session.send("show interfaces ib status")), change.ports))
        raise


def _verify(session: Session, settings: Settings, applied: list[Change]) -> None:
    names = {change.name for change in applied}
    for _ in polls(STOP_SECONDS, every=2):
        if not (left := [c.phrase for c in differences(_read(session, settings)[0], settings) if c.name in names]):
            return
    raise SwitchError(f"it accepted the commands, but {'; '.join(left)}")


def converge(
    login: Login, settings: Settings, records: Records, outcome: Outcome, *, disrupt: bool, check: bool
) -> None:
    """Back up, send the differences, read them back and save. Only with ``disrupt`` does a link go down."""
    with logged_in(login) as session:
        state, running = _read(session, settings)
        shut = records.shut_ports()
        wanted = differences(state, settings)
        now, outcome.pending = divide([reopening(state.ports, shut), *wanted] if shut else wanted, disrupt)
        erases = any(change.impact is Impact.ERASES for change in now)
        # After a change, saving is part of it. It shows as a change of its own only if it was due already.
        unsaved = [SAVE] if state.unsaved and not erases else []
        if check or not now + unsaved:
            outcome.changes += now + unsaved
            return
        outcome.backup = records.back_up(f"{running}\n")
        if touched := shut.union(*(change.ports for change in now)):
            records.note_shut_ports(touched)
        session.send("configure terminal")
        for change in now:
            outcome.changes.append(change)
            _apply(session, change)
        if not erases:
            _verify(session, settings, now)
            outcome.changes += unsaved
            _apply(session, SAVE)
        if touched:
            records.note_shut_ports(frozenset())
