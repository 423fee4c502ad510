"""Slurm, as its users see it from the lab's login node."""

import shlex

from lab_tools import on, until

LOGIN = "login01"
HOLD = "--wrap='until test -e $HOME/end-$SLURM_JOB_ID; do sleep 1; done'"


class User:
    def __init__(self, name, node=LOGIN):
        self.name, self.node = name, node

    def __call__(self, line, check=True):
        return on(self.node, f"runuser --login {self.name} --command {shlex.quote(line)}", check=check)

    def submit(self, options):
        return self(f"sbatch --parsable {options}")

    def hold(self, options=""):
        """A job that runs until `end`."""
        return self.submit(f"--mem=100M --output=/dev/null {options} {HOLD}")

    def running(self, options=""):
        job = self.hold(options)
        until(lambda: state(job) == "RUNNING", 120, 1)
        return job

    def end(self, *jobs):
        self("touch " + " ".join(f"end-{job}" for job in jobs))


VISION, SPEECH = User("vision-dev"), User("speech-dev")


def queue(job, column):
    return on(LOGIN, f"squeue --noheader --states=all --jobs={job} --Format={column}:200")


def state(job):
    return queue(job, "State")


def waits_for(job):
    """Slurm's reason, once it has looked at the job."""
    until(lambda: state(job) != "PENDING" or queue(job, "Reason") != "None", 120, 1)
    return queue(job, "Reason") if state(job) == "PENDING" else None


def account(job, columns="State"):
    """A row for each time that the job was started."""
    command = f"sacct --noheader --parsable2 --allocations --duplicates --jobs={job} --format={columns}"
    return on(LOGIN, command).splitlines()


def finished(job, seconds=180):
    """How each start of the job has ended."""
    until(lambda: (account(job) or ["PENDING"])[-1] not in ("PENDING", "RUNNING", "REQUEUED"), seconds, 2)
    return account(job)


def drained():
    listing = on(LOGIN, "sinfo --noheader --Node --states=drain --format='%N %E'")
    return dict(line.split(" ", 1) for line in listing.splitlines())


def nodes():
    return on(LOGIN, "sinfo --noheader --Node --format=%N").split()
