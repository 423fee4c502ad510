"""What users store in a lab, and whether it is whole: ``python stored_work.py make|check FOLDER``, under `lab exec`.

It takes the test tools of the checkout that it is started in, so it runs with a released Rackwright too.
"""

import json
import re
import sys
import tempfile
from pathlib import Path

sys.path.extend(["tests", "tests/lab"])

from lab_tools import converge, kubectl
from test_recovery import ALL, LET_IN, Person, Work, back_up, name_of, restore, state

ADD_TOKEN = "rwmeta admin add-token --team=vision --name=old"
OBJECT = {"Bucket": "team-vision", "Key": "released/object"}


def make(folder):
    person = Person("vision-dev", folder)
    person.s3().put_object(**OBJECT, Body=b"stored" * 10**6)
    first = Work(person).make()
    token = kubectl("-nmetadata", "exec", "deployment/metadata", "--", *ADD_TOKEN.split())
    backup, second = name_of(back_up()), Work(person).make()
    made = {"works": [(work.name, work.run_id) for work in (first, second)], "backup": backup}
    (folder / "made.json").write_text(
        json.dumps(made | {"token": re.search(r"rwm_\S+", token.stdout)[0], "file": person.given})
    )


def check(folder):
    from user_tools import ask  # The release has no module of this name.

    made = json.loads((folder / "made.json").read_text())
    person = Person("vision-dev", Path(tempfile.mkdtemp(dir=folder)))
    assert (person.given["teams"], person.given["s3"]) == (made["file"]["teams"], made["file"]["s3"])
    person.kubeconfig.write_text(json.dumps(made["file"]["kubeconfig"]))
    first, second = (Work(person, *work) for work in made["works"])
    assert (person.statuses(), first.found(), second.found()) == (LET_IN, ALL, ALL)
    assert person.s3().get_object(**OBJECT)["Body"].read() == b"stored" * 10**6
    assert ask("metadata", "/v1/me", made["token"]).json()["name"] == "old"
    second.rwmeta("login", folder / "vision-dev.json")
    second.rwmeta("volumes", "verify", "--name", second.name)
    assert converge().changed == {}

    restore(made["backup"], "-erestore_parts=mlflow")
    assert (first.found(), second.found()) == (ALL, ALL - {"mlflow"})
    back_up()
    assert {file.suffix for file in (state().folder / "backups").iterdir()} == {".age", ".json"}
    restore(made["backup"], "-erestore_parts=metadata")
    assert (first.found(), second.found()) == (ALL, {"kubernetes"})


if __name__ == "__main__":
    {"make": make, "check": check}[sys.argv[1]](Path(sys.argv[2]))
