"""Storage Scale's output for users, in the rows that -Y would give. Some of these commands have no known -Y."""

import re

Row = dict[str, str]
_ROWS = {
    "mmfsadm:verbs": r"VERBS RDMA status *: *(?P<status>.+?)",
    "mmgetstate:": r"(?P<nodeNumber>\d+) +(?P<nodeName>\S+) +(?P<state>active|down|arbitrating|unknown|unresponsive)",
    "mmlscluster:clusterNode": (
        r"(?P<nodeNumber>\d+) +(?P<daemonNodeName>\S+) +(?P<ipAddress>[0-9.]{7,15}) +(?P<adminNodeName>\S+)"
        r" *(?P<designation>\S*)"
    ),
    "mmlsmount:fileSystem": (
        r"File system (?P<device>\S+)(?: \((?P<remote>\S+)\))? is mounted on (?P<nodes>\d{1,9}) nodes?[:.]"
    ),
    "mmremotefs:": (
        r"(?P<localName>\S+) +(?P<remoteName>\S+) +(?P<clusterName>\S+) +(?P<mountPoint>/\S*) +(?P<options>\S+)"
        r" +(?P<automount>yes|no|automount)(?: .*)?"
    ),
}
_MOUNTED_ON = r"(?P<nodeIP>[0-9.]{7,15}) +(?P<nodeName>\S+) *(?P<clusterName>\S*).*"
_SUMMARY = {"GPFS cluster name": "clusterName", "GPFS cluster id": "clusterId", "Repository type": "repositoryType"}
_LONGEST_LINE = 4096


def clusters(text: str) -> list[Row]:
    """What `mmauth show` or `mmremotecluster show` lists. A value of several lines keeps them."""
    blocks: list[Row] = []
    key = ""
    for line in text.splitlines():
        if entry := re.match(r" {0,8}([A-Z][\w ]{1,30}): (.*)", line):
            key, value = entry[1], entry[2].strip()
            if key == "Cluster name":
                blocks.append({})
                value = value.removesuffix("(this cluster)").strip()
            if blocks:
                blocks[-1][key] = value
        elif line.strip() and blocks:
            blocks[-1][key] += f"\n{line.strip()}"
    return blocks


def tables(text: str) -> dict[str, list[Row]]:
    found: dict[str, list[Row]] = {}
    for line in (line.strip().expandtabs() for line in text.splitlines() if len(line) < _LONGEST_LINE):
        label, _, value = line.partition(":")
        if label in _SUMMARY:
            found.setdefault("mmlscluster:clusterSummary", [{}])[0][_SUMMARY[label]] = value.strip()
        elif "mmlsmount:fileSystem" in found and (node := re.fullmatch(_MOUNTED_ON, line)):
            device = found["mmlsmount:fileSystem"][-1]["device"]
            found.setdefault("mmlsmount:node", []).append({"device": device, **node.groupdict()})
        for name, pattern in _ROWS.items():
            if row := re.fullmatch(pattern, line):
                found.setdefault(name, []).append(row.groupdict(""))
    return found | ({"clusters": listed} if (listed := clusters(text)) else {})
