"""Running the installed `rayrig` command as a user would."""

import json
import subprocess
import sys
from pathlib import Path

RAYRIG = str(Path(sys.executable).with_name("rayrig"))


def rayrig(*arguments, status=0, **options):
    """Run the command, and check its exit status and that it showed no traceback."""
    result = subprocess.run(
        [RAYRIG, *map(str, arguments)], capture_output=True, text=True, check=False, **options
    )
    assert result.returncode == status, result.stdout + result.stderr
    assert "\nTraceback" not in f"\n{result.stderr}"  # A failed trial's own is indented.
    return result


def rayrig_json(*arguments, **options):
    return json.loads(rayrig(*arguments, "--json", **options).stdout)
