import re

from packaging.version import Version

from provision.node_lock import CUDA_LOCK


def test_cudnn_is_one_that_still_runs_on_pascal_and_volta_cards():
    (version,) = re.findall(r"(?m)^nvidia-cudnn-cu12==(\S+)", CUDA_LOCK.read_text())
    assert Version(version) < Version("9.11")
