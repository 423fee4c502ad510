"""The types of single values. Their patterns keep users' text from becoming syntax in a config file."""

import re
from ipaddress import IPv4Network
from typing import Annotated, Any, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    GetPydanticSchema,
    NonNegativeInt,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    model_validator,
)

from rackwright.site.ranges import EXPECTED, UNNUMBERED, expand, parse_range

T = TypeVar("T")
_SYSTEM_FOLDERS = {"/bin", "/boot", "/dev", "/etc", "/lib", "/proc", "/root", "/run", "/sbin", "/sys", "/usr", "/var"}


class Section(BaseModel):
    """A mapping with fixed keys. A key with nothing after it counts as absent."""

    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _drop_empty(cls, data: Any) -> Any:
        if isinstance(data, dict):
            return {key: value for key, value in data.items() if value is not None or key not in cls.model_fields}
        return {} if data is None else data


def _lower(value: Any) -> Any:
    return value.lower() if isinstance(value, str) else value


def matching(pattern: str, expected: str) -> AfterValidator:
    def check(value: str) -> str:
        if not re.fullmatch(pattern, value, re.ASCII):
            raise ValueError(f"expected {expected}")
        return value

    return AfterValidator(check)


def _is_range(value: str) -> str:
    if not parse_range(value).width:
        raise ValueError(EXPECTED)
    if "." in value:
        raise ValueError("expected names without dots: a node's domain is the site's")
    return value


def _is_node_name_or_range(value: str) -> str:
    return value if re.fullmatch(UNNUMBERED, value) else _is_range(value)


def _is_name_or_range(value: str) -> str:
    expand(value)
    return value


def _is_free_to_mount(value: str) -> str:
    if value in _SYSTEM_FOLDERS:
        raise ValueError("a mount there would hide the system's own files. Expected a folder such as /shared")
    return value


def _network(value: Any) -> IPv4Network:
    try:
        network = IPv4Network(str(value), strict=False)
    except ValueError:
        raise ValueError("expected an IPv4 network, such as 10.10.0.0/22") from None
    if "/" not in str(value):
        raise ValueError(f"expected a prefix length, as in {value}/24")
    if str(network.network_address) != str(value).split("/")[0]:
        raise ValueError(f"expected the network's own address: {network}")
    return network


def parse_guid(value: Any) -> int:
    digits = re.sub(r"^(0x|[sh]-)|[: ]", "", str(value).lower())
    if not re.fullmatch("[0-9a-f]{12,16}", digits):
        raise ValueError("Expected a GUID, such as 0x0c42a10300a1b2c4")
    return int(digits, 16)


def _partition_key(value: Any) -> int:
    if not re.fullmatch(r"0x[0-9a-f]{1,4}|[1-9][0-9]{0,4}", str(value).lower()):
        raise ValueError("expected a number, such as 0x10")
    key = int(str(value), 0)
    if not 0 < key < 0x7FFF:
        raise ValueError("expected 0x1 to 0x7ffe: the highest bit only marks a full member")
    return key


def editors_allow(extra: dict[str, Any]) -> GetPydanticSchema:
    """Widen the JSON Schema to a second spelling that the loader also takes."""
    return GetPydanticSchema(get_pydantic_json_schema=lambda schema, handler: {"anyOf": [handler(schema), extra]})


NAME = r"[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?"
ACCOUNT = r"[a-z_][a-z0-9_.-]{0,31}"
LOWEST_ID = 1000
ADAPTER = r"[A-Za-z][A-Za-z0-9_.-]{0,31}"
_SSH_KEY = r"(sk-)?(ssh-(ed25519|rsa)|ecdsa-sha2-nistp\d+)(@openssh\.com)? [A-Za-z0-9+/]{40,}={0,2}( [^\x00-\x1f]*)?"

AnyCase = Annotated[T, BeforeValidator(_lower)]
OneOrMore = Annotated[
    list[T],
    BeforeValidator(lambda value: [value] if isinstance(value, str) else value),
    editors_allow({"type": "string"}),
]

Name = Annotated[AnyCase[str], matching(NAME, "letters, digits and inner hyphens")]
Key = Annotated[str, matching(NAME, "lower-case letters, digits and inner hyphens")]
Domain = Annotated[AnyCase[str], matching(rf"{NAME}(\.{NAME})*", "a DNS name, such as cluster.example.com")]
GroupName = Annotated[str, matching(r"[a-z][a-z0-9_]{0,62}", "lower-case letters, digits and underscores")]
Account = Annotated[str, matching(ACCOUNT, "a lower-case login name of up to 32 characters")]
TeamName = Annotated[str, matching(r"[a-z]([a-z0-9-]{0,30}[a-z0-9])?", "lower-case letters, digits and inner hyphens")]
BucketName = Annotated[
    str, matching(r"[a-z0-9][a-z0-9-]{1,61}[a-z0-9]", "3 to 63 lower-case letters, digits or hyphens")
]
Interface = Annotated[str, matching(r"[A-Za-z][\w-]{0,14}", "an interface name, such as eno1")]
Device = Annotated[str, matching(r"/dev/[\w./:+-]+", "a path under /dev")]
Folder = Annotated[str, matching(r"(/\w[\w.-]*)+", "an absolute path of letters, digits, dots and hyphens")]
MountPoint = Annotated[Folder, AfterValidator(_is_free_to_mount)]
Subfolder = Annotated[str, matching(r"\w[\w.-]*(/\w[\w.-]*)*", "a relative path of letters, digits, dots and hyphens")]
PciAddress = Annotated[AnyCase[str], matching(r"[0-9a-f]{4}(:[0-9a-f]{2}){2}\.[0-7]", "the form 0000:18:00.0")]
Version = Annotated[str, matching(r"[\w.+~:-]+", "a version, such as 1.34.3"), editors_allow({"type": "number"})]
Word = Annotated[str, matching(r"[\w./-]+", "one word")]
Url = Annotated[str, matching(r"https?://[\w.:/~%+-]+", "an http or https address with no password in it")]
HttpsUrl = Annotated[str, matching(r"https://[\w.:-]+/?", "the form https://HOST:PORT")]
StateUrl = Annotated[
    str,
    matching(
        r"(file://)?/[^\x00-\x1f\"'\\%$]+|~/[^\x00-\x1f\"'\\%$]+|s3://[a-z0-9.-]+(/[\w./-]*)?(\?endpoint=https?://[\w.:-]+)?",
        "an absolute folder, ~/FOLDER or s3://BUCKET/PREFIX[?endpoint=URL]",
    ),
]
SshKey = Annotated[
    str, BeforeValidator(lambda v: str(v).strip()), matching(_SSH_KEY, "one line of an OpenSSH public key")
]
NodeRange = Annotated[AnyCase[str], AfterValidator(_is_range)]
NodeNames = Annotated[AnyCase[str], AfterValidator(_is_node_name_or_range)]
RackRange = Annotated[
    AnyCase[str],
    matching(r"[a-z0-9][a-z0-9,: \[\]-]{0,62}", "a rack's name or a range"),
    AfterValidator(_is_name_or_range),
]
_NAME_OR_RANGE = matching(r"[a-z0-9][a-z0-9_,: \[\]-]{0,200}", "a name or a range")
Members = Annotated[AnyCase[str], _NAME_OR_RANGE, AfterValidator(_is_name_or_range)]
SwitchRange = Annotated[
    AnyCase[str], matching(r"[a-z0-9][a-z0-9_.,: \[\]-]{0,200}", "a name or a range"), AfterValidator(_is_name_or_range)
]
Adapter = Annotated[str, matching(ADAPTER, "a device name, such as mlx5_0")]
Guid = Annotated[int, BeforeValidator(parse_guid), editors_allow({"type": "string"})]
PartitionKey = Annotated[int, BeforeValidator(_partition_key), editors_allow({"type": "string"})]
Cidr = Annotated[IPv4Network, BeforeValidator(_network)]
Count = Annotated[int, Field(ge=1, le=1_000_000)]
Rate = Annotated[float, Field(gt=0)]
UnixId = Annotated[int, Field(ge=LOWEST_ID, lt=2**31)]


def _gpu_count(value: Any, validate: ValidatorFunctionWrapHandler) -> Any:
    try:
        return validate(value)
    except ValidationError:
        raise ValueError("expected a number of GPUs, or one for each model, as in {H200: 48, B200: 16}") from None


_GpuModel = Annotated[str, matching(r"[\w -]*[A-Za-z]\d+[\w -]*", "a model such as H100")]
GpuCount = Annotated[NonNegativeInt | dict[_GpuModel, NonNegativeInt], WrapValidator(_gpu_count)]
