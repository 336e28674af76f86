# What the recipes for Python packages share. $python is the base's.
export UV_PYTHON=$python UV_NO_CONFIG=1 UV_HTTP_TIMEOUT=300 UV_HTTP_RETRIES=5
export UV_INDEX_STRATEGY=unsafe-best-match  # As pip does.

uv() { "${python%/*}/uv" "$@" --quiet; }

# Other nodes get a copy, so these are the wheels for the oldest C library, that of RHEL 8.
install_locked() {
    uv pip install --require-hashes --no-deps --python-platform "$(uname -m)-manylinux_2_28" "$@"
}

# The entries of requirements.lock that the base does not have.
libraries_lock() {
    awk -F == 'NR == FNR {base[$1]; next} /^[a-z]/ {kept = !($1 in base)} kept' base.lock requirements.lock
}

# Each argument is a program of imports. They run at once, and leave the bytecode of what they load.
# That is a small part of all modules; Python compiles any other at its first use.
compile_imports() {
    for imports; do "$python" -W ignore -c "$imports" || true & done
    wait
}

# Another node may have another prefix. in-env puts the right Python first.
make_scripts_movable() {
    mkdir -p "$root/bin"
    { find "$root/bin" -type f -exec grep -lIZ '^#!.*/bin/python' {} + || true; } |
        xargs -0r sed -i '1s,^#!.*/bin/python.*,#!/usr/bin/env python,'
}
