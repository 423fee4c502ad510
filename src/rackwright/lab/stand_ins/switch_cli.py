"""A stand-in for the command line of an MLNX-OS switch, over real SSH.

It is not MLNX-OS. It knows the commands that Rackwright sends, and it switches no packets. It reboots at once,
and keeps its address, password and host key through a change of profile, which a real switch may not.
"""

import hmac
import io
import logging
import socket
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import paramiko

from rackwright.base.errors import RackwrightError
from rackwright.base.files import exclusively, write_atomically
from rackwright.lab.stand_ins.switch_commands import CommandError, Shell, UnconfirmedError, configure
from rackwright.lab.stand_ins.switch_state import Memory

USER = "admin"
BANNER = "\nRackwright's stand-in for an MLNX-OS switch\n\n"
# A real switch sends output through a pager, which wraps it in these terminal codes.
_PAGER_IN, _PAGER_OUT = "\x1b[?1h\x1b=\r", "\r\x1b[K\x1b[?1l\x1b>"

# A key scan hangs up halfway, and with no handler paramiko would print a traceback for each.
logging.getLogger("paramiko").addHandler(logging.NullHandler())


class StandInSwitch:
    """``ports`` counts only when ``folder`` is new: 40 makes a QM8700, and 64 a QM9700."""

    def __init__(self, folder: Path, password: str, ports: int = 40) -> None:
        self.password = password
        self._file, self._lock, key_file = folder / "state.json", folder / ".lock", folder / "host_key"
        with exclusively(self._lock):
            if not key_file.exists():
                paramiko.RSAKey.generate(2048).write_private_key(text := io.StringIO())
                write_atomically(key_file, text.getvalue().encode(), 0o600)
            if not self._file.exists():
                write_atomically(self._file, Memory(ports=ports).model_dump_json().encode())
        self.host_key = paramiko.RSAKey.from_private_key_file(str(key_file))
        self.public_key = f"ssh-rsa {self.host_key.get_base64()}"

    def memory(self) -> Memory:
        return Memory.model_validate_json(self._file.read_bytes())

    @contextmanager
    def changing(self) -> Iterator[Memory]:
        """The state, which is written back unless the block raises."""
        with exclusively(self._lock):
            memory = self.memory()
            before = memory.model_copy(deep=True)
            yield memory
            if memory != before:
                write_atomically(self._file, memory.model_dump_json().encode())

    def configure(self, commands: Iterable[str]) -> None:
        """Run commands of configuration mode, and confirm each. Only `configuration write` saves them."""
        with self.changing() as memory:
            for command in commands:
                try:
                    configure(memory, command, confirmed=True)
                except CommandError as error:
                    raise RackwrightError(f"the stand-in switch refused `{command}`: % {error}") from error

    def serve(self, address: str, port: int) -> "Server":
        return Server(self, address, port)


class _Door(paramiko.ServerInterface):
    def __init__(self, password: str) -> None:
        self.password, self.wants_shell = password, threading.Event()

    def get_allowed_auths(self, username: str) -> str:
        return "password"

    def check_auth_password(self, username: str, password: str) -> Any:
        right = username == USER and hmac.compare_digest(password.encode(), self.password.encode())
        return paramiko.AUTH_SUCCESSFUL if right else paramiko.AUTH_FAILED

    def check_channel_request(self, kind: str, chanid: int) -> Any:
        return paramiko.OPEN_SUCCEEDED if kind == "session" else paramiko.OPEN_FAILED_ADMINISTRATIVELY_PROHIBITED

    def check_channel_pty_request(self, *_: object) -> bool:
        return True

    def check_channel_shell_request(self, channel: object) -> bool:
        self.wants_shell.set()
        return True


class _Terminal:
    def __init__(self, channel: Any) -> None:
        self.channel, self.last = channel, b""

    def say(self, text: str) -> None:
        self.channel.sendall(text.replace("\n", "\r\n").encode())

    def ask(self, prompt: str) -> str:
        self.say(prompt)
        line = b""
        while key := self.channel.recv(1):
            previous, self.last = self.last, key
            if key not in b"\r\n":
                line += key
            elif previous + key != b"\r\n":
                text = line.decode(errors="replace")
                self.say(f"{text}\n")
                return text
        raise EOFError


def _converse(switch: StandInSwitch, terminal: _Terminal) -> None:
    shell, boots = Shell(), switch.memory().boots

    def run(line: str, confirmed: bool = False) -> str:
        try:
            with switch.changing() as memory:
                text = shell.run(memory, line, confirmed) if memory.boots == boots else ""
        except CommandError as error:
            return f"% {error}\n"
        except UnconfirmedError as asked:
            return run(line, True) if terminal.ask(asked.question()) == asked.word else "% Not confirmed.\n"
        return f"{_PAGER_IN}{text}\n{_PAGER_OUT}" if text else ""

    terminal.say(BANNER)
    while shell.mode and (memory := switch.memory()).boots == boots:
        terminal.say(run(terminal.ask(f"\r{shell.prompt(memory)}")))


class Server:
    """Serves in daemon threads until it is closed."""

    def __init__(self, switch: StandInSwitch, address: str, port: int) -> None:
        self._switch, self._listener = switch, socket.create_server((address, port))
        self._transports: set[Any] = set()
        self.port: int = self._listener.getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self) -> None:
        with suppress(OSError):  # Closing the listener ends the loop.
            while True:
                threading.Thread(target=self._attend, args=self._listener.accept()[:1], daemon=True).start()

    def _attend(self, connection: socket.socket) -> None:
        with (
            suppress(OSError, EOFError, paramiko.SSHException),
            connection,
            paramiko.Transport(connection) as transport,
        ):
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self._transports.add(transport)
            try:
                transport.add_server_key(self._switch.host_key)
                transport.start_server(server=(door := _Door(self._switch.password)))
                if (channel := transport.accept(60)) and door.wants_shell.wait(60):
                    _converse(self._switch, _Terminal(channel))
            finally:
                self._transports.discard(transport)

    def close(self) -> None:
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
        for transport in list(self._transports):
            transport.close()
