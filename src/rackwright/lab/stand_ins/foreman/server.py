"""The stand-in's HTTP routes."""

import hashlib
import json
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from flask import Flask, Response, request

from rackwright.lab.stand_ins.foreman import description, templates, unattended
from rackwright.lab.stand_ins.foreman.description import PARENTS, RESOURCES, Route
from rackwright.lab.stand_ins.foreman.records import Entry, Records, RefusalError, opened

_PAGE = 20


def _page(records: Records, resource: str, given: Entry, scope: Entry) -> Entry:
    entries = records.search(resource, given.get("search", ""), **scope)
    size, page = int(given.get("per_page", _PAGE)), int(given.get("page", 1))
    results = [records.show(resource, entry) for entry in entries[(page - 1) * size : page * size]]
    counts = {"total": len(records.tables[resource]), "subtotal": len(entries), "page": page, "per_page": size}
    return {**counts, "results": results}


def _keep(records: Records, route: Route, given: Entry) -> Entry:
    resource, scope = route.resource, {}
    if resource in PARENTS:
        parent, key = PARENTS[resource]
        scope = {key: records.find(parent, given[key])["id"]}
    if route.action == "index":
        return _page(records, resource, given, scope)
    values = given.get(RESOURCES[resource][0], {})
    if route.action == "create":
        if missing := [p.name for p in route.params[-1].params if p.required and not values.get(p.name)]:
            raise RefusalError(f"{missing[0]} can't be blank")
        return records.show(resource, records.create(resource, values | scope))
    entry = records.find(resource, given["id"])
    if route.action == "destroy":
        records.tables[resource].remove(entry)
    return records.show(resource, records.update(resource, entry, values) if values else entry)


def application(file: Path, password: str, on_change: Callable[[Records], None]) -> Flask:
    """Make the stand-in. ``on_change`` is called with the records, under their lock, before a change is answered."""
    app, apidoc = Flask(__name__), description.apidoc()
    checksum = hashlib.sha256(json.dumps(apidoc).encode()).hexdigest()

    def answer(route: Route, **in_path: str) -> Any:
        if not request.authorization or request.authorization.parameters != {"username": "admin", "password": password}:
            raise RefusalError("Unable to authenticate user", 401)
        given = {**request.args, **(request.get_json(silent=True) or {}), **in_path}
        if names := description.unknown(given, route.params):
            raise RefusalError(f"the stand-in does not take {', '.join(names)}", 400)
        if route.resource == "home":
            return {"result": "ok", "status": 200, "version": "3.15.0", "api_version": 2}
        with opened(file) as records:
            result = _keep(records, route, given)
            if route.method != "GET":
                on_change(records)
        return result

    for route in description.ROUTES:
        rule = re.sub(r":(\w+)", r"<\1>", route.path)
        app.add_url_rule(rule, f"{route.resource}-{route.action}", partial(answer, route), methods=[route.method])
    app.add_url_rule("/apidoc/v2.json", "apidoc", lambda: apidoc)

    def rendered(records: Records, host: Entry, kind: str) -> Response:
        return Response(templates.render(records, host, kind, request.host_url.rstrip("/")), mimetype="text/plain")

    def caller(records: Records) -> Entry:
        return unattended.building_host(records, request.args.get("token"), request.remote_addr)

    @app.get("/userdata/<mac>/user-data")
    def user_data(mac: str) -> Response:
        with opened(file) as records:
            return rendered(records, unattended.host_with(records, mac=mac), "user_data")

    @app.get("/userdata/<mac>/meta-data")
    def meta_data(mac: str) -> Response:
        with opened(file) as records:
            return Response(unattended.meta_data(records, mac), mimetype="text/plain")

    @app.get("/unattended/provision")
    def provision() -> Response:
        with opened(file) as records:
            return rendered(records, caller(records), "provision")

    @app.route("/unattended/built", methods=["GET", "POST"])
    @app.post("/unattended/failed")
    def report() -> Any:
        errors = request.get_data(as_text=True) if request.path.endswith("failed") else ""
        with opened(file) as records:
            unattended.report(records, caller(records), errors)
            on_change(records)
        return "", 201

    @app.after_request
    def name_description(response: Response) -> Response:
        response.headers["Apipie-Checksum"] = checksum
        return response

    @app.errorhandler(RefusalError)
    def refuse(refusal: RefusalError) -> Any:
        return {"error": {"message": str(refusal)}}, refusal.status

    return app
