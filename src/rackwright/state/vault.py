"""The site's secrets file: one YAML mapping, encrypted whole, so that ``ansible-vault`` views and rekeys it."""

import getpass
import sys
from collections.abc import Callable
from pathlib import Path

import yaml
from ansible import constants
from ansible.errors import AnsibleError
from ansible.parsing.dataloader import DataLoader
from ansible.parsing.vault import VaultLib, VaultSecret, get_file_vault_secret

from rackwright.base.errors import UsageError
from rackwright.base.files import write_atomically


def _parse(text: str | bytes, path: Path) -> dict[str, str]:
    try:
        values = yaml.load(text, yaml.BaseLoader) or {}
    except yaml.YAMLError:
        values = None  # The parser's own message would quote a secret.
    if not isinstance(values, dict) or not all(isinstance(value, str) for value in values.values()):
        raise UsageError(f"{path} is not a YAML mapping of names to text. Fix it with `ansible-vault edit`.")
    return values


def reader(loader: DataLoader) -> Callable[[Path], dict[str, str]]:
    """For plugins: read with the passwords that the running playbook was given."""
    return lambda path: _parse(str(loader.get_text_file_contents(str(path))), path)


class Vault:
    """For commands that run outside Ansible."""

    def __init__(self, password_file: str | None = None, *, new: bool = False) -> None:
        source = password_file or constants.DEFAULT_VAULT_PASSWORD_FILE
        if source:
            try:
                secret = get_file_vault_secret(filename=source, loader=DataLoader())
                secret.load()
            except AnsibleError as error:
                raise UsageError(str(error)) from error
        elif sys.stdin.isatty():
            password = getpass.getpass("Vault password: ")
            if not password or (new and getpass.getpass("Again: ") != password):
                raise UsageError("the passwords are empty or differ")
            secret = VaultSecret(password.encode())
        else:
            raise UsageError("no Vault password. Give --vault-password-file, or set ANSIBLE_VAULT_PASSWORD_FILE.")
        self._vault = VaultLib([("default", secret)])

    def read(self, path: Path) -> dict[str, str]:
        try:
            return _parse(self._vault.decrypt(path.read_bytes()), path)
        except (AnsibleError, OSError) as error:
            raise UsageError(f"cannot open {path} with this Vault password: {error}") from error

    def write(self, path: Path, values: dict[str, str]) -> None:
        write_atomically(path, self._vault.encrypt(yaml.safe_dump(values)), mode=0o600)
