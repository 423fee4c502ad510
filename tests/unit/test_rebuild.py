from sites import edited, plan_of

from rackwright.operations.automation import rebuild


def test_one_teams_failure_is_told_and_does_not_hold_up_the_next(tmp_path, monkeypatch):
    plan = plan_of(tmp_path, edited("teams: red}", "teams: [red, blue]}", "/nonexistent/state", str(tmp_path)))
    monkeypatch.setattr(rebuild.credentials, "of", lambda plan, person: {"name": person.name})
    monkeypatch.setenv("RWMETA_TEAM", "another")
    stand_in = tmp_path / "rwmeta"
    stand_in.write_text(
        '#!/bin/sh\ncd "$RWMETA_HOME"\n'
        'if [ "$1" = login ]; then grep -q red-dev "$2" && echo "$4$RWMETA_TEAM" >team; else grep -qx red team; fi\n'
    )
    stand_in.chmod(0o755)
    assert rebuild.rebuild(plan, "red-dev", stand_in) == {"blue": False, "red": True}
