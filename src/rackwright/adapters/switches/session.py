"""One login to the MLNX-OS command line, in which a line that starts with % is a failure."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager

import paramiko
from netmiko.base_connection import BaseConnection
from netmiko.exceptions import NetmikoBaseException
from netmiko.mellanox import MellanoxMlnxosSSH

from rackwright.adapters.switches.reading import SwitchError
from rackwright.adapters.switches.settings import Login
from rackwright.base.waiting import polls

CONNECT_SECONDS = 15
ANSWER_SECONDS = 120

_PROMPT = re.compile(r"(?:\A|\n)[\w.-]+(?: \[[^\]\n]+\])?(?: \(config[^)\n]*\))? [>#] \Z")
_QUESTION = re.compile(r"Type '(yes)'[^\n]*: ?\Z", re.IGNORECASE)
_WIZARD = re.compile(r"use the wizard for initial configuration|Step \d+: [^\n]*\?")
_TERMINAL_CODES = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|\x1b[=>]|[^\n]\x08")
_BROKEN = (OSError, EOFError, paramiko.SSHException, NetmikoBaseException)

# At its debug level netmiko logs all that it reads, and so the running configuration.
logging.getLogger("netmiko").setLevel(logging.INFO)
# With no handler, paramiko prints a traceback for a failure that it also raises.
logging.getLogger("paramiko").addHandler(logging.NullHandler())


class RefusedError(SwitchError):
    """The switch answered with a % line. The session is still usable."""


class _Driver(MellanoxMlnxosSSH):
    """netmiko presses Enter when it opens and closes a session, which would answer a question that is waiting."""

    def _try_session_preparation(self, force_data: bool = True) -> None:
        pass

    def cleanup(self, command: str = "exit") -> None:
        pass


class Session:
    def __init__(self, driver: BaseConnection) -> None:
        self._driver = driver

    def _read(self, echo: str, *ends: re.Pattern[str]) -> tuple[str, bool]:
        """What follows ``echo``, and whether it reached one of ``ends`` before the switch hung up or fell silent.

        netmiko's own readers wait out their time on a closed session, and drop what they had read.
        """
        raw = ""
        for _ in polls(ANSWER_SECONDS, every=0.005):
            closed = getattr(self._driver.remote_conn, "closed", True)
            raw += self._driver.read_channel()
            text = _TERMINAL_CODES.sub("", raw)
            text = text.partition(echo)[2] if echo else text
            if any(end.search(text) for end in ends):
                return text, True
            if closed:
                break
        return text, False

    def start(self) -> None:
        text, ended = self._read("", _PROMPT, _WIZARD)
        if not ended:
            raise SwitchError("the login did not lead to an MLNX-OS prompt")
        if not _PROMPT.search(text):
            raise SwitchError("it is waiting in its setup wizard: log in, finish the wizard, and run this again")
        self.send("no cli session paging enable")
        self.send("enable")

    def send(self, command: str, *, confirm: bool = False, reboots: bool = False) -> str:
        """Run one command and return its output. Only with ``confirm`` is a question answered."""
        self._driver.write_channel(f"{command}\n")
        text, ended = self._read(command, _PROMPT, _QUESTION)
        if question := _QUESTION.search(text):
            if not confirm:
                raise SwitchError(f"`{command}` asked for a confirmation that was not expected, and got none")
            self._driver.write_channel(f"{question[1]}\n")
            text, ended = self._read("", _PROMPT)
            ended = ended or reboots
        if errors := re.findall(r"^%.*", text, re.MULTILINE):
            raise RefusedError(f"`{command}` was refused: {' '.join(errors)}")
        if not ended:
            raise SwitchError(f"it hung up or fell silent during `{command}`")
        return _PROMPT.sub("", text).strip("\n")


def _why(error: BaseException, login: Login) -> str:
    cause = error.__context__ or error  # netmiko reports nearly everything as a timeout.
    if isinstance(cause, paramiko.BadHostKeyException):
        return f"its host key differs from the one in {login.known_hosts}"
    if "not found in known_hosts" in str(cause):
        return f"its host key is not in {login.known_hosts}; `rackwright hostkeys scan` records it"
    if isinstance(cause, paramiko.AuthenticationException):
        return f"it refused the password of {login.user}"
    if isinstance(error, paramiko.hostkeys.InvalidHostKey):
        return f"{login.known_hosts} has a line that is not a host key"
    return f"no SSH session on port {login.port}: {' '.join(str(cause).split()) or type(cause).__name__}"


def _connect(login: Login) -> _Driver:
    try:
        return _Driver(
            host=login.address,
            port=login.port,
            username=login.user,
            password=login.password,
            device_type="mellanox_mlnxos",
            ssh_strict=True,
            alt_host_keys=True,
            alt_key_file=str(login.known_hosts),
            conn_timeout=CONNECT_SECONDS,
            banner_timeout=CONNECT_SECONDS,
            auth_timeout=2 * CONNECT_SECONDS,
        )
    except (*_BROKEN, paramiko.hostkeys.InvalidHostKey) as error:
        raise SwitchError(_why(error, login)) from None


@contextmanager
def logged_in(login: Login) -> Iterator[Session]:
    """A session in enable mode. Each failure inside it becomes a SwitchError that gives the address."""
    try:
        with _connect(login) as driver:
            session = Session(driver)
            session.start()
            yield session
    except (SwitchError, *_BROKEN) as error:
        what = str(error) if isinstance(error, SwitchError) else f"the session broke: {error}"
        # A traceback through netmiko would show the password among its locals, so the chain ends here.
        raise SwitchError(f"the switch at {login.address}: {what}") from None
