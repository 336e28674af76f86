"""Run by path. Loads this package under a name that no user's module has."""

import importlib
import importlib.util
import sys
from pathlib import Path

if __name__ == "__main__":
    if not getattr(sys.flags, "safe_path", False):  # Python has -P only from 3.11 on.
        del sys.path[0]
    spec = importlib.util.spec_from_file_location("_runner", Path(__file__).parent / "__init__.py")
    assert spec is not None
    sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    importlib.import_module(f"{spec.name}.serve").serve(int(sys.argv.pop()))
