"""A Slurm cluster of one node on loopback, from Debian's slurmctld, slurmd, slurm-client and munge. Needs root."""
import contextlib
import os
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

CONFIGURATION = """
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort={controller_port}
SlurmdPort={node_port}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MailProg=/bin/true
SlurmdParameters=config_overrides
NodeName=localhost NodeAddr=127.0.0.1 CPUs=2
PartitionName=test Nodes=localhost Default=YES
"""


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


def wait_until(condition, what):
    deadline = time.monotonic() + 60
    while not condition():
        if time.monotonic() > deadline:
            pytest.fail(f"Slurm did not start: no {what}")
        time.sleep(0.2)


@contextlib.contextmanager
def daemon(command, variables):
    with subprocess.Popen(command, env={**os.environ, **variables}, stdin=subprocess.DEVNULL) as process:
        try:
            yield
        finally:
            process.terminate()


@contextlib.contextmanager
def slurm_cluster():
    """Gives the variables that lead Slurm's commands to it."""
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="pmctap-slurm-")))
        folder.chmod(0o755)
        (folder / "munge.key").touch(0o600)
        (folder / "munge.key").write_bytes(os.urandom(128))
        (folder / "slurm.conf").write_text(
            CONFIGURATION.format(folder=folder, controller_port=free_port(), node_port=free_port()))
        variables = {"SLURM_CONF": str(folder / "slurm.conf")}

        files = [f"--{name}-file={folder}/munge.{name}" for name in ["key", "pid", "seed"]]
        stack.enter_context(daemon(["munged", "--foreground", f"--socket={folder}/munge.socket", *files], {}))
        wait_until((folder / "munge.socket").exists, "socket of munged")
        stack.enter_context(daemon(["slurmctld", "-D"], variables))
        stack.enter_context(daemon(["slurmd", "-D", "-N", "localhost"], variables))
        wait_until(lambda: subprocess.run(["sinfo", "-h", "-o", "%t"], env={**os.environ, **variables},
                                          capture_output=True).stdout == b"idle\n", "idle node")
        yield variables
