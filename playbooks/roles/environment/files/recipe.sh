# Build the Python environment in $root: Python and tools from conda-forge, the rest from wheels.
need_room "$($cuda && echo 18000 || echo 4700)"  # While it is packed, the pack exists twice.

step Installing conda packages
install -m 755 micromamba "$scratch"
"$scratch/micromamba" create --yes --quiet --no-rc --no-pyc --root-prefix "$scratch/mamba" \
    --prefix "$root" --file conda.txt
mv "$scratch/micromamba" "$root/bin"

step Installing wheels
export UV_PYTHON=$root/bin/python UV_NO_CONFIG=1 UV_HTTP_TIMEOUT=300 UV_HTTP_RETRIES=5
export UV_INDEX_STRATEGY=unsafe-best-match  # As pip does.
if $cuda; then
    sed -i -E '/^tensorflow(-cpu)?==/,/[^\\]$/d' requirements.lock
    cat cuda.lock >>requirements.lock
fi
"$root/bin/uv" pip install --quiet --require-hashes --no-deps --requirement requirements.lock

# The user's added packages are a build of their own, PREFIX/packages.
site=$(echo "$root"/lib/python3.??/site-packages)
echo 'import os, site, sys; site.addsitedir(os.path.realpath(sys.prefix) + "/../../../packages")' \
    >"$site/rayrig-packages.pth"

# A third of the environment's files, and of use only for compiling TensorFlow operators.
rm -rf "$root"/lib/python3.*/site-packages/tensorflow/include

step Compiling bytecode
# Python compiles the rarely used at their first use. Some files are not meant to compile at all.
rare='tests?|idlelib|lib2to3|tkinter|distutils|pip|setuptools|virtualenv|debugpy|jedi|IPython'
rare+='|prompt_toolkit|wcwidth|lexers|optuna|sqlalchemy|alembic|ray/(rllib|llm|serve|train|tune|data)'
rare+='|fontTools|fsspec|imageio|mpl_toolkits|networkx|skimage|xarray'
rare+='|matplotlib|mpl_toolkits|fontTools|skimage|networkx|imageio|tifffile|xarray|babel|clang'
"$root/bin/python" -W ignore -m compileall -qq -j 0 -x "/($rare)/" "$root"/lib/python3.??/ || true

# Another node may have another prefix, so scripts must find Python from their own place.
step Making scripts movable
cat >launcher <<'BOTH_SHELL_AND_PYTHON'
#!/bin/sh
'''exec' "$(dirname "$(realpath "$0")")/python" "$0" "$@" #'''
BOTH_SHELL_AND_PYTHON
for script in $(find "$root/bin" -type f -exec grep -lI "^#!$root/bin/python" {} +); do
    sed -i -e '1r launcher' -e 1d "$script"
done
