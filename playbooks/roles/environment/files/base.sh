# Build the base in $root: Python and tools from conda-forge, and Ray and its like from wheels.
need_room 1000
python=$root/bin/python
source wheels.sh

step Installing conda packages
install -m 755 micromamba "$scratch"
"$scratch/micromamba" create --yes --quiet --no-rc --no-pyc --root-prefix "$scratch/mamba" \
    --prefix "$root" --file conda.txt
mv "$scratch/micromamba" "$root/bin"
# A project's own environment is built from the same cache, and mostly needs these same packages.
mkdir -p "$prefix/environments/downloads"
[[ -e $prefix/environments/downloads/conda ]] || mv "$scratch/mamba" "$prefix/environments/downloads/conda"

step Installing wheels
libraries_lock | sed -n 's/==.*//p' | sort -u >libraries.txt
uv pip uninstall --requirement libraries.txt  # What conda brought would hide the locked versions.
install_locked --requirement base.lock

# The libraries and the user's added packages are builds of their own, in the prefix.
site=$(echo "$root"/lib/python3.??/site-packages)
for other in libraries packages; do
    echo "import os, site, sys; site.addsitedir(os.path.realpath(sys.base_prefix) + '/../../../$other')"
done >"$site/rayrig.pth"

step Compiling bytecode
compile_imports '
import ray.scripts.scripts, ray.dashboard.dashboard, ray.dashboard.agent
from ray.dashboard import utils
utils.get_all_modules(utils.DashboardAgentModule)
' '
import supervisor.supervisord, supervisor.rpcinterface, msgspec.json, numpy.random, psutil, sqlite3
import aiohttp.web, grpc, pydantic.main, requests, runpy, tarfile, zipfile
'

# Another node may have another prefix, so scripts must find Python from their own place.
step Making scripts movable
cat >launcher <<'BOTH_SHELL_AND_PYTHON'
#!/bin/sh
'''exec' "$(dirname "$(realpath "$0")")/python" "$0" "$@" #'''
BOTH_SHELL_AND_PYTHON
for script in $(find "$root/bin" -type f -exec grep -lI "^#!$root/bin/python" {} +); do
    sed -i -e '1r launcher' -e 1d "$script"
done
