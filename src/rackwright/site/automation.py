"""How AWX and Jenkins run the site. The docstrings here become the help text that editors show."""

from typing import Annotated

from pydantic import Field

from rackwright.site import fields as f
from rackwright.site.fields import Section

_REPOSITORY = r"https://[\w.:/~%+-]+|ssh://(\w[\w.-]*@)?[\w.:/~+-]+|\w[\w.-]*@[\w.-]+:[\w./~+-]+"


class Automation(Section):
    awx_url: f.HttpsUrl
    ca_file: str | None = None
    """AWX's CA, relative to the site's folder. By default the public ones."""
    organization: Annotated[str, Field(min_length=1, max_length=512)] = "Default"
    """One that AWX has already."""
    repository: Annotated[str, f.matching(_REPOSITORY, "a Git address with no password in it")]
    """Where AWX fetches this checkout from."""
    image: Annotated[str, f.matching(r"\w[\w.:/@-]*", "an image, such as registry.example.com/rackwright-ee:1")]
    """Built from execution-environment.yml."""
    drift_hour: Annotated[int, Field(ge=0, le=23)] = 2
    """Of the nightly drift run, in UTC. The backup is half an hour later."""
    rebuild_as: f.Account | None = None
    """After a deployment, what is stale in this person's teams is rebuilt as them."""
