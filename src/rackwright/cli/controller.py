"""The commands that prepare a controller: secrets, host keys, backups and the toolchain."""

import argparse
from dataclasses import asdict

from rackwright.base.errors import UsageError
from rackwright.cli.output import Commands, add_command, add_family, report, table, trailing_command
from rackwright.plan import make_plan, storage_variables
from rackwright.site import load_site


def register(commands: Commands) -> None:
    secrets = add_family(commands, "secrets", "the site's vaulted secrets")
    for name, run in (("init", secrets_init), ("import", secrets_import)):
        parser = add_command(secrets, name, run, site=True, needs_toolchain=True)
        parser.add_argument("--vault-password-file", metavar="FILE", help="default: as Ansible is set up, or a prompt")
    keys = add_family(commands, "hostkeys", "the nodes' SSH host keys")
    parser = add_command(keys, "scan", hostkeys_scan, site=True, needs_toolchain=True)
    parser.add_argument("--replace", metavar="NODE", action="append", default=[], help="accept this node's new key")
    parser = add_command(commands, "backups", list_backups, site=True, needs_toolchain=True)
    parser.add_argument("--remove", metavar="NAME", help="delete this backup first")
    parser = add_command(commands, "exec", execute, reports=False)
    parser.add_argument("command", metavar="-- CMD", nargs=argparse.REMAINDER)


def secrets_init(options: argparse.Namespace) -> int:
    """make the CA and the secrets that the site has never had; replace none"""
    from rackwright.state.secrets import initialise
    from rackwright.state.vault import Vault

    site = load_site(options.site)
    path = site.secrets_path
    made = initialise(make_plan(site), path, Vault(options.vault_password_file, new=not path.exists()))
    text = f"Added to {path}: {', '.join(made)}" if made else "The site has every secret that it needs."
    report(options, {"ok": True, "file": str(path), "made": made}, text)
    return 0


def secrets_import(options: argparse.Namespace) -> int:
    """move the passwords in nodes.csv or nodes.xlsx to the vault, and empty their cells"""
    from rackwright.state.sheet_passwords import move_to_vault

    path, moved, rewritten = move_to_vault(options.site, options.vault_password_file)
    workbooks = [file for file in rewritten if file.suffix.lower() == ".xlsx"]
    lines = [
        f"Moved to {path}: {', '.join(moved)}" if moved else "The sheet has no column of passwords.",
        *(f"{file} now has values in place of formulas, and no pictures or pivot tables." for file in workbooks),
        *(["Provisioning uses no sheet_* secret."] if any(name.startswith("sheet_") for name in moved) else []),
        *(
            ["If the sheet was ever committed, Git's history still holds them: change those passwords."]
            if moved
            else []
        ),
        "Columns are found by their headings. Look through the sheet's title and notes for other passwords.",
    ]
    report(options, {"ok": True, "file": str(path), "moved": moved}, "\n".join(lines))
    return 0


def hostkeys_scan(options: argparse.Namespace) -> int:
    """record the host keys that the nodes in service and the switches present now; a changed key is a fault"""
    from rackwright.state import hostkeys

    plan = make_plan(load_site(options.site))
    addresses = {host.name: str(host.addresses["management"]) for host in plan.in_service()}
    if foreman := plan.cluster.foreman and plan.cluster.foreman.server:
        addresses[foreman.name] = str(foreman.address)
    addresses |= {name: host["ansible_host"] for name, host in storage_variables.owner_host(plan).items()}
    switches = {name: str(address) for name, address in plan.switch_addresses.items() if plan.mode("switches") != "off"}
    if unknown := set(options.replace) - addresses.keys() - switches.keys():
        raise UsageError(f"--replace: no node in service and no switch is named {min(unknown)}")
    keys = hostkeys.scan("ed25519", addresses.values())
    keys |= hostkeys.scan("rsa", switches.values())  # Every MLNX-OS has an RSA key.
    addresses |= switches
    recorded = hostkeys.record(plan.cluster.state_url, keys, [addresses[name] for name in options.replace])
    outcomes = {name: recorded.get(address, "unreachable") for name, address in addresses.items()}
    ok = not {"differs", "unreachable"} & set(outcomes.values())
    advice = (
        "\nIf a node was reinstalled, accept its key with --replace NODE." if "differs" in outcomes.values() else ""
    )
    report(options, {"ok": ok, "hosts": outcomes}, table(outcomes.items()) + advice)
    return 0 if ok else 1


def list_backups(options: argparse.Namespace) -> int:
    """list the backups in the site's state, oldest first"""
    from rackwright.state import backups
    from rackwright.state.store import open_store

    store = open_store(load_site(options.site).cluster.state_url)
    if options.remove:
        backups.remove(store, options.remove)
    parts = backups.listed(store)
    notes = [("from before a restore" if p.before_restore else "", "" if p.encrypted else "in clear") for p in parts]
    text = table((p.backup, p.name, f"{p.size_bytes:,} bytes", *note) for p, note in zip(parts, notes, strict=True))
    text = (text or "There is none: run playbooks/backup.yml.") + (
        "\nThe daily backups are not listed here. They are in rackwright-backups/ of the shared file system."
    )
    if options.remove:
        text = (
            f"Removed {options.remove}. Run site.yml, so that the files which only it needed can be collected.\n{text}"
        )
    report(options, {"ok": True, "parts": list(map(asdict, parts))}, text)
    return 0


def execute(options: argparse.Namespace) -> int:
    """run a command, such as ansible-playbook or pytest, with the pinned toolchain"""
    from rackwright.toolchain.launch import environment, replace_process

    command = trailing_command(options.command)
    if not command:
        raise UsageError("give a command: rackwright exec -- CMD")
    replace_process(command, environment())
