"""Builds HTML. Whatever is not ``Html`` already is escaped."""

import os
from collections.abc import Iterable, Sequence
from datetime import datetime
from html import escape
from urllib.parse import quote, urlencode

from rwmeta import api
from rwmeta.export.picture import COLOURS

_STYLE = """
body{font:15px/1.45 system-ui,sans-serif;margin:0;color:#111827}
nav{background:#111827;color:#d1d5db;padding:.6em 1.5em}nav a{color:#fff;margin-right:1.5em}nav span{float:right}
main{padding:0 1.5em 2em}h1{font-size:1.4em}h2{font-size:1.1em;margin-top:1.6em}a{color:#1d4ed8}
table{border-collapse:collapse}th,td{text-align:left;vertical-align:top;padding:.25em 1.2em .25em 0}
tr{border-bottom:1px solid #e5e7eb}td{white-space:pre-line;max-width:48em}
td:last-child{overflow-wrap:anywhere}td a{white-space:nowrap}
pre{background:#f3f4f6;padding:1em;overflow:auto}figure{margin:0;max-height:75vh;overflow:auto}
mark{padding:.1em .5em;border-radius:.7em;white-space:nowrap;background:#f3f4f6}
""" + "".join(f".{name}{{background:{colour}}}" for name, colour in COLOURS.items())


class Html(str):
    """Markup that is safe to send."""

    __slots__ = ()


def join(parts: Iterable[object], between: str = "") -> Html:
    return Html(escape(between).join(p if isinstance(p, Html) else escape(str(p)) for p in parts if p is not None))


def tag(name: str, /, *children: object, **attributes: str) -> Html:
    listed = "".join(f' {key.rstrip("_")}="{escape(value)}"' for key, value in attributes.items())
    return Html(f"<{name}{listed}>{join(children)}</{name}>")


def address(page: str, /, **query: object) -> str:
    return f"./{page}?{urlencode({name: value for name, value in query.items() if value is not None})}".rstrip("?")


def link(text: object, page: str, /, **query: object) -> Html:
    return tag("a", text, href=address(page, **query))


def version_link(version: api.Link | api.Version) -> Html:
    return link(f"{version.volume} v{version.version}", "version", name=version.volume, version=version.version)


def build_link(build: int | None) -> Html | None:
    return link(f"build {build}", "build", id=build) if build else None


def mlflow_link(text: str, team: str, experiment: str | None = None) -> Html | None:
    """Return a link to MLflow's pages, if RWMETA_MLFLOW_URL says where browsers find them."""
    url = os.environ.get("RWMETA_MLFLOW_URL", "").rstrip("/")
    place = f"experiments/{quote(experiment, safe='')}" if experiment else "experiments"
    query = "" if team == "local" else f"?{urlencode({'workspace': f'team-{team}'})}"  # As a site's MLflow names it.
    return tag("a", text, href=f"{url}/#/{place}{query}") if url.startswith("http") else None


def state(word: str) -> Html:
    return tag("mark", word, class_=word)


def moment(time: datetime | None) -> str | None:
    return f"{time:%Y-%m-%d %H:%M:%S} UTC" if time else None


def table(headings: Sequence[str], rows: Iterable[Sequence[object]], none: str = "None.") -> Html:
    if not (lines := [tag("tr", *(tag("td", cell) for cell in row)) for row in rows]):
        return tag("p", none)
    return tag("table", tag("tr", *(tag("th", heading) for heading in headings)), *lines)


def facts(**values: object) -> Html:
    rows = (tag("tr", tag("th", name.replace("_", " ")), tag("td", value)) for name, value in values.items() if value)
    return tag("table", *rows)


def more(after: str | None, page: str, /, **query: object) -> Html | None:
    return tag("p", link("More", page, **query, after=after)) if after else None


def document(team: str, title: str, *body: object) -> bytes:
    head = tag("head", Html('<meta charset="utf-8">'), tag("title", f"{title} - rwmeta"), tag("style", Html(_STYLE)))
    menu = tag("nav", link("Runs", ""), link("Volumes", "volumes"), tag("span", f"team {team}"))
    whole = tag("html", head, tag("body", menu, tag("main", tag("h1", title), *body)), lang="en")
    return f"<!doctype html>{whole}".encode(errors="replace")
