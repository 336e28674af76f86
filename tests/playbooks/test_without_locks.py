"""Building software on a Slurm cluster's shared disk, where files cannot be locked."""

import json
import platform
import subprocess
import sys

import pytest
from uv import find_uv_bin

from playbooks.controller import conda, downloads, scripts
from provision.converge.settings import PLAYBOOKS
from rayrig.environments import build_script
from tests.no_locks import folder_without_locks

pytestmark = pytest.mark.downloads

SOFTWARE = PLAYBOOKS / "roles/software/files"
RECIPE = f"""
echo built >>"$prefix/builds"
{find_uv_bin()} pip install --python {sys.executable} --target "$root" six
"""


def test_two_builds_at_once_take_turns_and_install_wheels(tmp_path, monkeypatch):
    prefix = folder_without_locks(tmp_path, monkeypatch)
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    for name, value in downloads.index_variables().items():
        monkeypatch.setenv(name, value)
    files = {name: (SOFTWARE / name).read_bytes() for name in ("common.sh", "manifest.sh")}
    variables = {"prefix": prefix, "name": "env-1", "link": "env", "kept_in": ""}
    script = (SOFTWARE / "build.sh").read_text()
    packed = tmp_path / "packed"
    packed.write_bytes(scripts.pack(script, variables, files | {"recipe.sh": RECIPE.encode()}))

    command = ["sh", "-c", f"exec <{packed}; {scripts.OPEN_AND_RUN}"]
    builds = [subprocess.Popen(command) for _ in range(2)]

    assert [build.wait() for build in builds] == [0, 0]
    assert (prefix / "builds").read_text() == "built\n"
    assert (prefix / "env/six.py").exists()
    assert [path.name for path in tmp_path.glob("rayrig-*/*")] == ["env.lock"]


@pytest.mark.long
def test_the_trials_own_environment_is_built(tmp_path, monkeypatch):
    machine = platform.machine()
    (tmp_path / "conda.txt").write_text(conda.explicit_list(["python=3.11", "uv"], machine))
    (tmp_path / "micromamba").symlink_to(conda.micromamba(machine))
    (tmp_path / "authorities.pem").write_bytes(downloads.certificates())
    lock = [find_uv_bin(), "pip", "compile", "-qo", tmp_path / "pylock.toml", "-"]
    subprocess.run(lock, input=b"six", check=True)
    folder = folder_without_locks(tmp_path, monkeypatch)
    request = {"action": "build", "folder": str(folder), "name": "one", "local": []}
    (tmp_path / "request.json").write_text(json.dumps(request | {"variables": {}, "downloads": {}}))

    answer = subprocess.check_output([sys.executable, "-I", build_script.__file__], cwd=tmp_path)

    assert b'"built": ["one"]' in answer, answer
    subprocess.run([folder / "one/bin/trial-python", "-c", "import six"], check=True)
