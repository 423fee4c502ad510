import pytest
from evidence import SITE, healthy, judge, put
from scale_world import World, lab_plan
from sites import CAPTURES, SHEET, plan_of
from storage_evidence import health, on, said, state

from rackwright.acceptance import report
from rackwright.node.readers import READERS

read = READERS["gpfs"]
# A value or two of each capture, by section, row and field.
KEY_VALUES = {
    "mmces-state-Y": {("mmcesstate", 0, "NFS"): "HEALTHY", ("mmcesstate", 0, "OBJ"): "DISABLED"},
    "mmdf-Y": {("mmdf_fsTotal", 0, "fsSize"): 3661677723648, ("mmdf_inode", 0, "usedInodes"): 430741822},
    "mmfsadm-verbs-started": {("mmfsadm_verbs", 0, "status"): "started"},
    "mmgetstate-Y-one-node": {("mmgetstate", 0, "quorum"): 4, ("mmgetstate", 0, "totalNodes"): 1122},
    "mmgetstate-a-text": {("mmgetstate", 3, "nodeName"): "worker01", ("mmgetstate", 3, "state"): "active"},
    "mmhealth-node-Y-tips": {
        ("mmhealth_Event", 0, "event"): "gpfs_pagepool_small",
        ("mmhealth_State", 4, "entityname"): "mlx5_0/1",
    },
    "mmlscluster-Y": {
        ("mmlscluster_clusterNode", 3, "designation"): "",
        ("mmlscluster_clusterSummary", 0, "repositoryType"): "CCR",
    },
    "mmlscluster-text": {
        ("mmlscluster_clusterSummary", 0, "clusterId"): "17732446135908190530",
        ("mmlscluster_clusterNode", 3, "designation"): "perfmon",
    },
    "mmlsdisk-Y": {("mmlsdisk", 6, "storagePool"): "ess5000", ("mmlsdisk", 6, "diskSizeKB"): 2257848107008},
    "mmlsfileset-Y": {("mmlsfileset", 1, "path"): "/fs/project/ibtest", ("mmlsfileset", 2, "freeInodes"): 989069},
    "mmlsfs-Y": {("mmlsfs", 11, "data"): 4194304, ("mmlsfs", -1, "data"): "/ibm/FS1"},
    "mmlsmount-L-text": {("mmlsmount_fileSystem", 0, "nodes"): 7, ("mmlsmount_node", 6, "nodeName"): "worker01"},
    "mmlsnsd-Y": {("mmlsnsd_nsd", 3, "fileSystem"): "FS2"},
    "mmremotecluster-show-text": {("clusters", 0, "File systems"): "fs1 (essfs1)"},
    "mmremotefs-show-text": {("mmremotefs", 0, "mountPoint"): "/mnt/essfs1", ("mmremotefs", 0, "automount"): "yes"},
    "mmrepquota-Y-two-filesystems": {
        ("mmrepquota", 1, "blockLimit"): 2147483648,
        ("mmrepquota", 2, "filesystemName"): "scratch",
    },
}


@pytest.mark.captures
def test_every_capture_is_read():
    assert {path.stem for path in CAPTURES.glob("gpfs/*")} == set(KEY_VALUES)
    for name, values in KEY_VALUES.items():
        reading = read((CAPTURES / f"gpfs/{name}.txt").read_text())
        assert reading.errors == [], name
        assert {(table, row, key): reading.figures[table][row][key] for table, row, key in values} == values


@pytest.mark.captures
def test_the_stand_ins_print_the_real_headers(tmp_path):
    plan = lab_plan(tmp_path / "site")
    world = World(plan)
    world.converge(plan)
    real = {line for path in CAPTURES.glob("gpfs/*") for line in path.read_text().splitlines() if ":HEADER:" in line}
    asked = ["mmgetstate", "mmlscluster", "mmhealth node show", "mmdf essfs1", "mmlsfs essfs1", "mmlsfileset essfs1"]
    outputs = [world.box("gpu01").ask(*command.split(), "-Y") for command in asked]
    for output in (*outputs, world.ess.ask("mmrepquota", "-j", "essfs1", "-Y")):
        headers = {line for line in output.splitlines() if ":HEADER:" in line}
        assert headers
        assert headers <= real


def test_rows_follow_their_own_header_and_are_decoded():
    text = said("mmx:a", "name:size", "0042:7") + said("mmx:b", "path", "%2Fa%3Ab") + said("mmx:a", "size:name", "8:x")
    reading = read(f"*** A title\r\n{text}")
    assert reading.errors == []
    assert reading.figures == {
        "mmx_a": [{"name": "0042", "size": 7}, {"size": 8, "name": "x"}],
        "mmx_b": [{"path": "/a:b"}],
    }


def test_a_table_whose_header_has_no_final_colon_needs_none_on_its_rows():
    reading = read("mmx::HEADER:version:reserved:reserved:a:b\nmmx::0:1:::1:2\nmmx::0:1:::3:\nmmx::0:1:::4:5:\n")
    assert reading.errors == []
    assert reading.figures == {"mmx": [{"a": 1, "b": 2}, {"a": 3, "b": ""}, {"a": 4, "b": 5}]}


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("", "there is no row"),
        (state()[:-4], "line 2: the row is cut short"),
        (state().splitlines()[1], "has no HEADER"),
        (state("arbitrating"), "n is arbitrating"),
        (state() + "mmgetstate: Command failed.", "Command failed"),
        ("VERBS RDMA status: disabled", "RDMA is disabled"),
        (health("GPFS:n:NODE:FAILED", event="GPFS:gpfs_down"), "GPFS n is FAILED (gpfs_down)"),
        (said("mmlsdisk:", "nsdName:availability", "d1:down"), "disk d1 is down"),
        (said("mmcesstate:", "NODE:NFS", "p1:FAILED"), "NFS on p1 is FAILED"),
        ("File system fs1 is mounted on 2 nodes:\n 10.0.0.1 n1\n", "cut short"),
    ],
)
def test_a_fault_or_a_cut_is_an_error(text, says):
    assert says in read(text).errors[0]


@pytest.mark.parametrize(
    ("spoilt", "code"),
    [
        ({on("mmgetstate"): state("down")}, "scale.down"),
        (
            {on("mmhealth"): health("NETWORK:n:NODE:DEGRADED", ports=["a/1:IB_RDMA:HEALTHY", "b/1:IB_RDMA:FAILED"])},
            "scale.tcp",
        ),
        (
            {
                on("mmhealth"): health("FILESYSTEM:fs:FILESYSTEM:DEGRADED", event="FILESYSTEM:unmounted_fs_check"),
                ("facts/gpu01", "mounts", 0, "target"): "/other",
            },
            "storage.unmounted",
        ),
        ({on("mmgetstate"): "No such file or directory"}, "evidence.missing"),
    ],
)
def test_one_cause_is_one_finding(tmp_path, spoilt, code):
    plan = plan_of(tmp_path, SITE, SHEET)
    evidence = healthy(plan)
    for place, value in spoilt.items():
        put(evidence, place, value)
    findings = report.build(judge(plan, evidence), evidence)["findings"]
    assert [(finding["part"], finding["code"]) for finding in findings] == [("gpu01", code)]
