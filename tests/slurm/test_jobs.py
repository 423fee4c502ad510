"""What a user can do from the login node, and what they cannot."""

import base64
import re

import pytest
from lab_tools import on, until
from sites import ROOT
from slurm_tools import LOGIN, SPEECH, VISION, account, finished, queue, state, waits_for

pytestmark = pytest.mark.full
IMAGE = "/shared/rackwright-images/*pytorch*.sif"
SSH = "ssh -o BatchMode=yes -o StrictHostKeyChecking=no"


def test_the_example_trains_on_two_nodes_under_one_leaf():
    for file in (ROOT / "examples/slurm").glob("train.*"):
        VISION(f"echo {base64.b64encode(file.read_bytes()).decode()} | base64 -d > {file.name}")
    job = VISION(f"rm -f model.pt; PROCESSES_PER_NODE=1 sbatch --parsable --mem=2G train.sbatch {IMAGE}")
    ended, output = finished(job, 300), VISION(f"cat slurm-{job}.out")
    assert ended == ["COMPLETED"], output
    losses = [float(loss) for loss in re.findall(r"loss (\S+) on 2 ranks", output)]
    assert losses[-1] < losses[0] / 4
    assert VISION("ls model.pt") == "model.pt"
    (row,) = account(job, "User,Account,NodeList,AllocTRES")
    assert row.startswith("vision-dev|vision|gpu[03-04]|")
    assert "gres/gpu=8" in row
    assert re.search(r"Level=0 .*Nodes=gpu03,gpu04", on(LOGIN, "scontrol show topology"))


def test_a_job_has_only_its_gpus_and_the_sites_settings():
    script = (
        "for n in 0 1 2 3; do cat /dev/nvidia$n 2>&1; done; echo $CUDA_VISIBLE_DEVICES $UCX_NET_DEVICES $NCCL_IB_HCA"
    )
    *devices, settings = VISION(f"srun --gpus=1 sh -c '{script}'").splitlines()
    # No driver answers the lab's device files, so one that may be opened says that there is no such device.
    assert sorted(line.rpartition(": ")[2] for line in devices) == [
        "No such device or address",
        *["Operation not permitted"] * 3,
    ]
    assert re.fullmatch(r"0 eth0 \S*mlx5\S+", settings)
    assert VISION("UCX_NET_DEVICES=mine srun --gpus=1 printenv UCX_NET_DEVICES") == "mine"


def test_a_job_is_held_to_its_cores_and_its_memory():
    assert VISION("srun --cpus-per-task=1 sh -c 'echo $(hostname; nproc)'") == "cpu01 1"
    job = VISION.submit('--mem=50M --wrap=\'python3 -c "b = b\\"x\\" * 2**29"\'')
    assert finished(job) == ["OUT_OF_MEMORY"]


def test_pmix_starts_the_ranks():
    assert sorted(VISION("srun --mpi=pmix --nodes=2 --gpus-per-node=1 printenv PMIX_RANK").split()) == ["0", "1"]


def test_a_job_over_its_teams_quota_waits_though_gpus_are_free():
    first = SPEECH.running("--gpus=3")
    second = SPEECH.hold("--gpus=2")
    assert waits_for(second) in ("AssocGrpGRES", "MaxGRESPerAccount")
    VISION.running("--gpus=2")
    assert state(second) == "PENDING"
    SPEECH.end(first)
    until(lambda: state(second) == "RUNNING", 120, 1)


@pytest.mark.parametrize("options", ["--gpus=1 --exclusive", "--gres=gpu:h100:4", "--nodes=2 --gpus-per-node=2"])
def test_the_quota_counts_gpus_however_they_are_asked_for(options):
    SPEECH.running("--gpus=1")
    assert waits_for(SPEECH.hold(options)) in ("AssocGrpGRES", "MaxGRESPerAccount")


def test_a_team_borrows_idle_gpus_and_gives_them_back():
    own = [VISION.running("--gpus=4") for _ in range(2)]
    assert waits_for(VISION.hold("--gpus=4 --no-requeue")) == "MaxGRESPerAccount"
    borrowed = VISION.running("--gpus=4")
    assert [queue(job, "QOS") for job in (*own, borrowed)] == ["vision_h100", "vision_h100", "vision_h100_borrow"]
    SPEECH.running("--gpus=4")
    assert [state(job) for job in (*own, borrowed)] == ["RUNNING", "RUNNING", "PENDING"]


def test_a_job_that_is_larger_than_the_quota_borrows():
    assert queue(VISION.running("--nodes=3 --gpus-per-node=4"), "QOS") == "vision_h100_borrow"


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--account=vision", "Invalid account"),
        ("--gpus=8", "MaxGRESPerAccount"),
        ("--gpus=H100:1", "The types of GPU here are: h100"),
        ("--qos=borrow", "can have --qos=own only"),
        ("--qos=normal", "can have --qos=own only"),
        ("--qos=vision_h100", "can have --qos=own only"),
    ],
)
def test_no_option_gets_past_the_quota(options, words):
    assert words in SPEECH(f"sbatch --gpus=1 {options} --wrap=true", check=False)


def test_ssh_needs_a_job_on_the_node_and_joins_it():
    VISION("rm -rf .ssh; ssh-keygen -qt ed25519 -N '' -f ~/.ssh/id_ed25519; cp .ssh/*.pub .ssh/authorized_keys")
    assert "no active jobs" in VISION(f"{SSH} gpu01 true", check=False)
    job = VISION.running("--gpus=1 --nodelist=gpu01")
    assert f"job_{job}/" in VISION(f"{SSH} gpu01 cat /proc/self/cgroup")
    assert "no active jobs" in VISION(f"{SSH} gpu03 true", check=False)


def test_the_epilog_clears_what_a_users_last_job_left_and_nothing_else():
    left = "/tmp/left /dev/shm/left"
    other, own = SPEECH.running("--nodelist=gpu01"), VISION.running("--nodelist=gpu01")
    on("gpu01", "runuser -u speech-dev touch /tmp/theirs")
    VISION.end(own)
    finished(own)
    on("gpu01", "test -e /tmp/theirs")
    SPEECH.end(other)
    finished(other)
    own = VISION.running("--nodelist=gpu01")
    VISION(f"srun --mem=100M --nodelist=gpu01 sh -c 'mkdir {left}; touch /tmp/left/file; chmod 0 {left}'")
    until(lambda: on(LOGIN, "squeue --noheader --format=%A") == own)
    on("gpu01", f"ls -d {left}")
    VISION.end(own)
    until(lambda: on("gpu01", f"ls -d {left} /tmp/theirs 2>/dev/null", check=False) == "", 60)
