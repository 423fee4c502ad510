"""Every route and parameter that the stand-in accepts, and the API description that it gives of them."""

from dataclasses import dataclass, field
from typing import Any

_TYPES = {"": "string", "n": "numeric", "b": "boolean", "a": "array", "h": "hash"}
_TAXONOMY = "location_ids:a organization_ids:a"
_INTERFACE = (
    "mac ip type name subnet_id:n domain_id:n identifier managed:b primary:b provision:b username password provider"
)
_SUBNET = "name* network* network_type cidr mask gateway dns_primary dns_secondary ipam boot_mode domain_ids:a"
_INSTALLS = "operatingsystem_id:n architecture_id:n ptable_id:n subnet_id:n domain_id:n pxe_loader"
_HOST = "name* location_id*:n organization_id*:n hostgroup_id:n medium_id managed:b build:b root_pass"
# Each resource's singular, and its fields: NAME[*][:TYPE], where * marks what a new one needs.
RESOURCES = {
    "architectures": ("architecture", ""),
    "locations": ("location", ""),
    "organizations": ("organization", ""),
    "smart_proxies": ("smart_proxy", ""),
    "template_kinds": ("template_kind", ""),
    "domains": ("domain", f"name* {_TAXONOMY}"),
    "subnets": ("subnet", f"{_SUBNET} dhcp_id:n tftp_id:n bmc_id:n {_TAXONOMY}"),
    "operatingsystems": (
        "operatingsystem",
        "name* major* description family release_name architecture_ids:a ptable_ids:a",
    ),
    "media": ("medium", f"name* path* os_family operatingsystem_ids:a {_TAXONOMY}"),
    "ptables": ("ptable", f"name* layout* os_family {_TAXONOMY}"),
    "provisioning_templates": (
        "provisioning_template",
        f"name* template* snippet:b template_kind_id:n operatingsystem_ids:a {_TAXONOMY}",
    ),
    "os_default_templates": ("os_default_template", "template_kind_id:n provisioning_template_id:n"),
    "hostgroups": ("hostgroup", f"name* medium_id:n {_INSTALLS} {_TAXONOMY}"),
    "hosts": ("host", f"{_HOST} {_INSTALLS} interfaces_attributes:a"),
    "interfaces": ("interface", _INTERFACE),
}
PARENTS = {"os_default_templates": ("operatingsystems", "operatingsystem_id"), "interfaces": ("hosts", "host_id")}


@dataclass
class Param:
    name: str
    kind: str = "string"
    required: bool = False
    params: list["Param"] = field(default_factory=list)

    def describe(self) -> dict[str, Any]:
        entry = {"name": self.name, "full_name": self.name, "expected_type": self.kind, "required": self.required}
        inner = {"params": [param.describe() for param in self.params]} if self.params else {}
        return {**entry, "description": "", "validator": "", "allow_nil": not self.required, **inner}


@dataclass
class Route:
    resource: str
    action: str
    method: str
    path: str
    params: list[Param]


def _params(text: str, new: bool = True) -> list[Param]:
    params = []
    for name, _, kind in (word.partition(":") for word in text.split()):
        inner = _params(_INTERFACE) if name == "interfaces_attributes" else []
        params.append(Param(name.rstrip("*"), _TYPES[kind], new and "*" in name, inner))
    return params


def _routes(resource: str, singular: str, fields: str) -> list[Route]:
    parent, key = PARENTS.get(resource, ("", ""))
    path = f"/api/{parent}/:{key}/{resource}" if parent else f"/api/{resource}"
    own = {"hosts": ("thin:b", "show_hidden_parameters:b")}.get(resource, ("", ""))
    shown = (
        "show_hidden_parameters:b" if resource in ("domains", "subnets", "operatingsystems", "hostgroups") else own[1]
    )
    routes = [
        Route(resource, "index", "GET", path, _params(f"{key or 'search'} page:n per_page {own[0]}")),
        Route(resource, "show", "GET", f"{path}/:id", _params(f"{key} id* {shown}")),
    ]
    for action, method, tail in (("create", "POST", ""), ("update", "PUT", "/:id")) if fields else ():
        body = Param(singular, "hash", True, _params(fields, action == "create"))
        routes.append(Route(resource, action, method, path + tail, [*_params(f"{key} {'id*' if tail else ''}"), body]))
    return routes[:1] if resource == "template_kinds" else routes


ROUTES = [
    Route("home", "status", "GET", "/api/status", []),
    *(route for resource, (singular, fields) in RESOURCES.items() for route in _routes(resource, singular, fields)),
    Route("interfaces", "destroy", "DELETE", "/api/hosts/:host_id/interfaces/:id", _params("host_id id*")),
]


def apidoc() -> dict[str, Any]:
    resources: dict[str, Any] = {}
    for route in ROUTES:
        api = {"api_url": route.path, "http_method": route.method, "short_description": ""}
        method = {"name": route.action, "apis": [api], "params": [p.describe() for p in route.params], "examples": []}
        resources.setdefault(route.resource, {"methods": []})["methods"].append(method)
    return {"docs": {"resources": resources}}


def unknown(given: dict[str, Any], params: list[Param]) -> list[str]:
    """The names in a request that its route does not have."""
    known, names = {param.name: param for param in params}, []
    for name, value in given.items():
        if name not in known:
            names.append(name)
        elif known[name].params:
            for inner in value if isinstance(value, list) else [value]:
                names += unknown(inner, known[name].params)
    return names
