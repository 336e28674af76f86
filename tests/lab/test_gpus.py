"""A cluster of which one node claims a GPU. CUDA's libraries are real; card and driver are not."""

import csv

import pytest

from mltasks.antenna.data.synthetic import write_dataset
from tests.command_line import rayrig
from tests.lab.clusters import edited_list
from tests.lab.nodes import ssh, stand_in
from tests.sweeping import read_results

CARD = 'case $1 in /sys/bus/pci/*) echo 0x10de; echo 0x030200 ;; *) exec /bin/cat "$@" ;; esac'
BUILT_WITH_CUDA = "python -c 'import tensorflow as tf; print(tf.test.is_built_with_cuda())' 2>&-"


@pytest.mark.long
def test_only_the_node_with_a_gpu_gets_cuda_and_its_rows_never_use_the_cpu(start_lab, tmp_path):
    lab = start_lab(nodes=2)
    stand_in(lab, "node0", "cat", CARD)
    stand_in(lab, "node1", "nvidia-smi", "echo GPU 0: Tesla T4")
    settings = {"rayrig_ray_options": ["--num-gpus=1"]}
    nodes = edited_list(lab, tmp_path, ["node0", "node1"], node1=settings)

    notices = " ".join(rayrig("up", "-i", nodes).stderr.split())
    assert "node0: It has an NVIDIA card with no driver" in notices
    builds = [ssh(lab, f"node{n}", f"/opt/rayrig/bin/in-env {BUILT_WITH_CUDA}") for n in (0, 1)]
    assert builds == ["False", "True"]

    write_dataset(tmp_path / "trace.csv")
    with (tmp_path / "grid.csv").open("w", newline="") as grid:
        csv.writer(grid).writerows(
            [
                ("dataset", "epochs", "units", "seed", "node", "gpus"),
                ("trace.csv", 1, 8, 0, "node0", ""),
                ("trace.csv", 1, 8, 1, "node1", ""),
                ("trace.csv", 1, 8, 2, "", 0.5),
            ]
        )
    rayrig("sweep", "grid.csv", "-i", nodes, "--out", "run", cwd=tmp_path, status=1)
    *plain, with_gpu = read_results(tmp_path / "run")
    assert [(row["node"], row["device"]) for row in plain] == [("node0", "CPU"), ("node1", "CPU")]
    assert (with_gpu["status"], with_gpu["node"]) == ("failed", "node1")
    assert "TensorFlow finds none on node1. Check the driver" in with_gpu["error"]
