"""The shell that hands a piece of work to Slurm, one job after another."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from provision.converge.settings import PLAYBOOKS
from provision.slurm.cluster import SlurmCluster

# Many sites put Slurm on the PATH only in a login shell. A site's or a user's own defaults for
# squeue and scancel would hide jobs, or change the form of the answers.
FIND_SLURM = """command -v sbatch >/dev/null || . /etc/profile >/dev/null 2>&1 </dev/null
unset ${!SQUEUE_@} ${!SCANCEL_@} ${!SINFO_@} SLURM_TIME_FORMAT"""

_INSIDE = Path(__file__).with_name("inside")
_RAY_START = PLAYBOOKS / "agent/ray_start.py"


def sbatch_options(cluster: SlurmCluster) -> list[str]:
    # With --no-kill, a worker's node may fail without ending the job.
    return ["--ntasks-per-node=1", "--no-kill", *cluster.options]


def job_files(
    cluster: SlurmCluster,
    name: str,
    python: Sequence[str],
    arguments: Sequence[str],
    secrets: Sequence[str] = (),
) -> dict[str, str]:
    """By their names in the work's folder. `submit` queues a job, and `cancel` ends them for good.

    A job runs `inside/__main__.py` with these arguments on each of its nodes. Slurm stores the
    environment of `submit`, so that drops the variables which `secrets` names.
    """
    code = {f"code/rayrig_slurm/{file.name}": file.read_text() for file in _INSIDE.glob("*.py")}
    code["code/playbooks/agent/ray_start.py"] = _RAY_START.read_text()
    task = shlex.join([*python, "-P", "-m", "rayrig_slurm", *arguments])
    return code | {
        "submit": _submit(cluster, name, secrets),
        "cancel": f"{_START}touch cancelled\nscancel --user=$UID --name={shlex.quote(name)}\n",
        "job": _job(cluster, task),
    }


_START = f'#!/bin/bash\ncd "$(dirname "$0")" || exit\n{FIND_SLURM}\n'


def _submit(cluster: SlurmCluster, name: str, secrets: Sequence[str]) -> str:
    options = [f"--job-name={name}", "--output=slurm-%j.log", "--dependency=singleton"]
    return f"""{_START}[ ! -e cancelled ] || exit 0
# What a surrounding job has set would be taken for requests.
for name in ${{!SLURM_@}}; do [[ $name == SLURM_CONF* ]] || unset "$name"; done
{shlex.join(["unset", "-v", *secrets])}
exec sbatch {shlex.join([*options, *sbatch_options(cluster)])} job
"""


def _job(cluster: SlurmCluster, task: str) -> str:
    login = " -l" if cluster.setup else ""  # Where `module` is defined.
    setup = "\n".join(cluster.setup)
    return f"""#!/bin/bash{login}
folder=$SLURM_SUBMIT_DIR
[ ! -e "$folder/cancelled" ] || exit 0
(
set -e
{setup}
cd "$folder"
export PYTHONPATH=$folder/code${{PYTHONPATH:+:$PYTHONPATH}}
exec srun --export=ALL --whole --no-kill --kill-on-bad-exit=0 --wait=0 \\
    ${{SLURM_CPUS_PER_TASK:+--cpus-per-task=$SLURM_CPUS_PER_TASK}} {task}
)
status=$?
rm "$folder/unfinished" 2>/dev/null || exit $status
"$folder/submit" || true  # Where a job may not submit another, whoever follows it does.
"""
