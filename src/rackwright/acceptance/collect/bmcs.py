"""Asks each BMC for its power state and its firmware."""

from typing import Any

from rackwright.acceptance.collect.collector import Collector
from rackwright.adapters.bmc.access import Access
from rackwright.adapters.bmc.base import BmcError, Login
from rackwright.adapters.remote import in_parallel
from rackwright.state import secrets
from rackwright.state.store import open_store


def collect(collector: Collector) -> dict[str, Any]:
    plan, settings = collector.plan, collector.plan.cluster.bmc
    password, store = collector.secret(secrets.BMC), open_store(plan.cluster.state_url)

    def read(name: str) -> dict[str, Any]:
        host = plan.hosts[name]
        login = Login(str(host.addresses["bmc"]), settings.protocol, settings.user_of(host.group), password)
        try:
            bmc = Access(name, login, store).connect()
            answer = {"on": bmc.is_on()}
        except BmcError as error:
            return {"error": str(error), "code": error.code}
        try:
            return {**answer, "firmware": bmc.firmware() if host.group in settings.firmware else []}
        except BmcError as error:
            return {**answer, "firmware_error": str(error)}

    names = [host.name for host in plan.in_service() if plan.covers("bmc", host)]
    return {f"bmc/{name}": entry for name, entry in in_parallel(read, names).items()}
