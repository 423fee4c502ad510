"""One client's part in the read test of the shared file system. It writes only in its own folder."""

import shutil
import subprocess
import time
from contextlib import suppress
from pathlib import Path
from typing import Any


def main(
    step: str, mount: str, host: str, readers: int, file_mib: int, seconds: int, start_at: float = 0
) -> dict[str, Any]:
    folder = Path(mount, ".rackwright-validation", host)
    job = ["fio", "--name=read", f"--directory={folder}", f"--numjobs={readers}", f"--size={file_mib}M", "--bs=512k"]
    job += ["--rw=randread", "--direct=1", "--ioengine=libaio", "--iodepth=16", "--output-format=json"]
    if step == "prepare":
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(mode=0o700, parents=True)
        done = subprocess.run([*job, "--create_only=1"], capture_output=True, text=True, check=False)
        return {"error": f"fio cannot make its files: {done.stderr.strip()}"} if done.returncode else {}
    if step == "read":
        time.sleep(min(max(start_at - time.time(), 0), 60))
        started = time.time()
        command = [*job, "--time_based", f"--runtime={seconds}", "--group_reporting", "--readonly"]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        return {"started": started, "output": done.stderr + done.stdout}
    if step == "alone":
        timed = ["--time_based", "--group_reporting", "--readonly", f"--runtime={seconds * 500}ms"]
        single = ["--name=single", "--stonewall", f"--filename={folder}/read.0.0", "--bs=512k", "--rw=randread"]
        single += ["--direct=1", "--time_based", f"--runtime={seconds * 100}ms"]
        done = subprocess.run([*job, *timed, *single], capture_output=True, text=True, check=False)
        return {"output": done.stderr + done.stdout}
    shutil.rmtree(folder, ignore_errors=True)
    with suppress(OSError):  # The last client to finish removes it.
        folder.parent.rmdir()
    return {}
