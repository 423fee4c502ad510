"""The commands of the stand-in switch. The wording of its % messages is mostly our own."""

import re
from dataclasses import dataclass

from rackwright.lab.stand_ins.switch_state import Configuration, Memory, show


class CommandError(Exception):
    """The command line prints this after a %."""


@dataclass
class UnconfirmedError(Exception):
    """The command must be confirmed with ``word``. Nothing has changed yet."""

    warning: str
    word: str
    purpose: str

    def question(self) -> str:
        return f"{self.warning}\nType '{self.word}' to confirm {self.purpose}: "


def _unrecognized(words: list[str]) -> CommandError:
    return CommandError(f'Unrecognized command "{" ".join(words)}".\nType "?" for help.')


def _host(word: str, pattern: str = r"[A-Za-z0-9:][A-Za-z0-9.:-]*") -> str:
    if not re.fullmatch(pattern, word):
        raise CommandError(f'Bad hostname "{word}".')
    return word


def _reshape(memory: Memory, name: str, split: bool, confirmed: bool) -> None:
    config, interfaces = memory.running, memory.interfaces()
    port = interfaces[name]
    parts = [other for other in interfaces if interfaces[other] == port]
    if not memory.split_ready:
        raise CommandError("The system profile is not split-ready.")
    if (port in config.split) == split or name != parts[0]:
        raise CommandError(f"Interface {name} cannot take that type.")
    if not config.shut.issuperset(parts):
        raise CommandError(f"Shut down {', '.join(parts)} first.")
    if not confirmed:
        warning = f"the following interfaces will be unmapped: {' '.join(parts)}"
        raise UnconfirmedError(warning, "YES", "split" if split else "unsplit")
    config.split ^= {port}
    # The new interfaces start shut down, which is the harder case for a client.
    config.shut = config.shut - set(parts) | {other for other, number in memory.interfaces().items() if number == port}


def _existing(memory: Memory, name: str) -> str:
    if name not in memory.interfaces():
        raise CommandError(f"Interface ib {name} does not exist.")
    return name


def _interface(memory: Memory, name: str, words: list[str], confirmed: bool) -> None:
    text = " ".join(words)
    kind = text.removesuffix(" force")
    if text == "shutdown":
        memory.running.shut.add(name)
    elif text == "no shutdown":
        memory.running.shut.discard(name)
    elif kind == memory.split_words or (kind == "module-type qsfp" and not memory.caged):
        _reshape(memory, name, kind == memory.split_words, confirmed or kind != text)
    else:
        raise _unrecognized(words)


def configure(memory: Memory, line: str, confirmed: bool) -> None:
    """Run one command of configuration mode."""
    config, words = memory.running, line.split()
    on = words[:1] != ["no"]
    match words if on else words[1:]:
        case ["hostname", name] if on:
            config.name = _host(name, r"[A-Za-z0-9][A-Za-z0-9.-]{0,62}")
        case ["ntp", "enable"]:
            config.ntp_on = on
        case ["ntp", "server", server, "disable"]:
            config.ntp_servers[_host(server)] = not on
        case ["ntp", "server", server] if on:
            config.ntp_servers.setdefault(_host(server), True)
        case ["ntp", "server", server]:
            config.ntp_servers.pop(server, None)
        case ["logging", server] | ["logging", "vrf", "default", server]:
            config.syslog_servers = sorted({*config.syslog_servers} - {server} | ({_host(server)} if on else set()))
        case ["ib", "sm"]:
            config.sm_on = on
        case ["ib", "smnode", name, "enable"] if name == config.name:
            config.sm_on = on
        case ["interface", "ib", name, *rest] if on:
            _interface(memory, _existing(memory, name), rest, confirmed)
        case ["interface", "ib", name, "port-type", *force] if memory.caged and force in ([], ["force"]):
            _reshape(memory, _existing(memory, name), False, confirmed or bool(force))
        case ["system", "profile", "ib", "split-ready"] if on:
            if memory.split_ready:
                raise CommandError("The current profile is already in use.")
            if not confirmed:
                raise UnconfirmedError("This erases the configuration and reboots the switch.", "yes", "profile change")
            memory.split_ready, memory.saved = True, Configuration()
            memory.reboot()
        case ["configuration", "write"] | ["write", "memory"] if on:
            memory.saved = config.model_copy(deep=True)
        case ["reload"] | ["reload", "noconfirm"] if on:
            memory.reboot()
        case _:
            raise _unrecognized(words)


class Shell:
    """One login, which has a mode: standard, enable or config. After the last `exit` it has none."""

    def __init__(self) -> None:
        self.mode: str | None = "standard"

    def prompt(self, memory: Memory) -> str:
        end = {"standard": ">", "enable": "#"}.get(self.mode or "", "(config) #")
        return f"{memory.running.name} [standalone: master] {end} "

    def run(self, memory: Memory, line: str, confirmed: bool = False) -> str:
        match words := line.split():
            case [] | ["no", "cli", "session", "paging", "enable"] | ["terminal", "width" | "length", _]:
                pass
            case ["enable"] if self.mode == "standard":
                self.mode = "enable"
            case ["configure" | "config", "terminal" | "term"] if self.mode == "enable":
                self.mode = "config"
            case ["exit"]:
                self.mode = "enable" if self.mode == "config" else None
            case ["show", "running-config" | "configuration", *_] if self.mode == "standard":
                raise _unrecognized(words[1:])
            case ["show", *what] if text := show(memory, " ".join(what)):
                return text
            case _ if self.mode == "config":
                configure(memory, line, confirmed)
            case _:
                raise _unrecognized(words)
        return ""
