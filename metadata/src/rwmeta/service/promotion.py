"""Routes that move a model from experiment to validated to production and back, and the audit of that."""

import math
from datetime import UTC, datetime
from typing import Any, Literal, get_args

import sqlalchemy as sa

from rwmeta import api, limits
from rwmeta.errors import Conflict, Forbidden, Invalid
from rwmeta.fields import Name, Number, Stage
from rwmeta.service.calls import VERSION, VOLUME, AfterNumber, Caller, Limit, Owner, Row, page
from rwmeta.service.evidence import Figures, gather
from rwmeta.service.provenance import trace
from rwmeta.service.rights import lacks
from rwmeta.service.routes import Router
from rwmeta.service.tables import audit, versions, volumes

router = Router("promotion")
STAGES = get_args(Stage)


def _note(db: sa.Connection, call: Caller, volume: Row, **entry: Any) -> None:
    db.execute(audit.insert().values(volume_id=volume.id, time=datetime.now(UTC), by=call.name, **entry))


def _move(db: sa.Connection, version: Row, stage: Stage) -> api.Version:
    """Set a version's stage, after the audit has noted it. That may give its volume another production version."""
    db.execute(versions.update().filter_by(id=version.id).values(stage=stage))
    if "production" in (stage, version.stage):
        # A rollback must not bring back a model that was derived from an erased file.
        untouched = ~versions.c.stale & (versions.c.erased_files == 0)
        fit = sa.select(versions.c.number).filter_by(volume_id=version.volume_id, stage="production").join(volumes)
        fit = fit.where(untouched | (versions.c.number == volumes.c.production))
        promoted = sa.select(audit.c.version).filter_by(
            volume_id=version.volume_id, action="promoted", stage="production"
        )
        last = db.scalar(promoted.where(audit.c.version.in_(fit)).order_by(audit.c.id.desc()).limit(1))
        db.execute(volumes.update().filter_by(id=version.volume_id).values(production=last))
    return api.Version(**{**version._mapping, "stage": stage})


def _judge(thresholds: api.Thresholds, found: Figures) -> tuple[dict[str, float | str], list[str]]:
    """Return each metric's worst figure, and the misses. A figure that is not finite meets no threshold."""
    worst: dict[str, float | str] = {}
    misses = []
    for bounds, sign, word in ((thresholds.at_least, 1, "below"), (thresholds.at_most, -1, "above")):
        for name, bound in bounds.items():
            if figures := found[name]:
                value, source = min(figures, key=lambda one: sign * one[0] if math.isfinite(one[0]) else -math.inf)
                worst[name] = value if math.isfinite(value) else str(value)
                if not math.isfinite(value):
                    misses.append(f"its {name} is {value}, in {source}")
                elif sign * value < sign * bound:
                    misses.append(f"its {name} is {value}, {word} {bound}, in {source}")
    return worst, misses


@router.put(VOLUME + "/thresholds/{stage}")
def set_thresholds(
    call: Caller, owner: Owner, name: Name, stage: Literal["validated", "production"], thresholds: api.Thresholds
) -> None:
    if not (thresholds.at_least or thresholds.at_most):
        raise Invalid("give at least one threshold")
    with call.database.writing() as db:
        volume = call.volume(db, owner, name, to_change=True)
        refusal = lacks(db, call, "thresholds")
        detail = thresholds.model_dump() | ({"problems": [refusal]} if refusal else {})
        _note(db, call, volume, action="refused" if refusal else "thresholds", stage=stage, detail=detail)
    if refusal:
        raise Forbidden(refusal)


@router.post(VERSION + "/promote")
def promote(call: Caller, owner: Owner, name: Name, which: Number, promotion: api.Promotion) -> api.Version:
    """Move a model one stage up. A refusal is audited too."""
    stage = promotion.to
    with call.database.writing() as db:
        volume = call.volume(db, owner, name, to_change=True)
        version = call.version(db, owner, name, which)
        if version.stage == stage:
            return api.Version(**version._mapping)
        newest = sa.select(audit.c.detail).filter_by(volume_id=volume.id, action="thresholds", stage=stage)
        thresholds = db.scalar(newest.order_by(audit.c.id.desc()).limit(1))
        bounds, provenance = api.Thresholds(**thresholds or {}), trace(db, call.team, version.id)
        evidence = gather(db, call.team, version, provenance, bounds.at_least | bounds.at_most)
        metrics, misses = _judge(bounds, evidence.figures)
        problems = [*provenance.gaps, *evidence.problems, *misses]
        # Retiring a report that a model fails lowers the bar as a change of the thresholds does.
        if (waived := _judge(bounds, evidence.retired)[1]) and (refusal := lacks(db, call, "thresholds")):
            problems.append(f"{waived[0]}, which has been retired, and {refusal}")
        if not thresholds:
            problems.append(f"{stage} has no thresholds")
        if stage == "production" and (refusal := lacks(db, call, "production")):
            problems.append(refusal)
        if version.stale or version.erased_files:
            problems.append("a file that it holds or was derived from has been erased")
        if version.kind != "model":
            problems.append(f"it is a {version.kind}, not a model")
        if STAGES.index(stage) != STAGES.index(version.stage) + 1:
            problems.append(f"its stage is {version.stage}, and stages go {', '.join(STAGES)}, one at a time")
        detail = {"reason": promotion.reason, "metrics": metrics, "thresholds": thresholds, "problems": problems}
        detail |= {"retired": waived} if waived else {}
        _note(db, call, volume, action="refused" if problems else "promoted", version=which, stage=stage, detail=detail)
        if not problems:
            return _move(db, version, stage)
    raise Conflict(f"version {which} of {name} cannot become {stage}: {'; '.join(problems)}")


@router.post(VERSION + "/demote")
def demote(call: Caller, owner: Owner, name: Name, which: Number, demotion: api.Promotion) -> api.Version:
    """Move a model to any lower stage. A refusal for lack of the right is audited too."""
    with call.database.writing() as db:
        volume = call.volume(db, owner, name, to_change=True)
        version = call.version(db, owner, name, which)
        if version.stage == demotion.to:
            return api.Version(**version._mapping)
        if STAGES.index(demotion.to) > STAGES.index(version.stage):
            raise Conflict(f"version {which} of {name} is in stage {version.stage}, which is below {demotion.to}")
        refusal = lacks(db, call, "production") if version.stage == "production" else None
        detail = {"reason": demotion.reason, "from": version.stage, "problems": [refusal] if refusal else []}
        _note(
            db,
            call,
            volume,
            action="refused" if refusal else "demoted",
            version=which,
            stage=demotion.to,
            detail=detail,
        )
        if not refusal:
            return _move(db, version, demotion.to)
    raise Forbidden(refusal)


@router.get(VOLUME + "/audit")
def list_audit(
    call: Caller, owner: Owner, name: Name, after: AfterNumber = 0, limit: Limit = limits.PAGE
) -> api.Page[api.AuditEntry]:
    with call.database.reading() as db:
        query = audit.select().filter_by(volume_id=call.volume(db, owner, name).id).where(audit.c.id > after)
        found = [api.AuditEntry(**row) for row in db.execute(query.order_by(audit.c.id).limit(limit)).mappings()]
    return page(found, limit, lambda entry: entry.id)
