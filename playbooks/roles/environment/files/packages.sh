# Install the user's added packages in $root, apart from the environment that they go with.
uv=$prefix/env/bin/uv
export UV_PYTHON=$prefix/env/bin/python UV_NO_CONFIG=1 UV_HTTP_TIMEOUT=300 UV_HTTP_RETRIES=5
export UV_INDEX_STRATEGY=unsafe-best-match  # As pip does.

step Resolving
"$uv" pip list --quiet --format freeze >pins.txt
mapfile -t installed < <(sed 's/==.*//; s/^/--no-emit-package=/' pins.txt)
"$uv" pip compile --quiet extras.txt --constraint pins.txt "${installed[@]}" \
    --emit-index-url --emit-find-links >missing.txt

step Installing wheels
mkdir -p "$root/bin"
"$uv" pip install --quiet --no-deps --compile-bytecode --target "$root" --requirement missing.txt
# Another node may have another prefix. in-env puts the right Python first.
find "$root/bin" -type f -exec grep -lIZ '^#!.*/bin/python' {} + |
    xargs -0r sed -i '1s,^#!.*/bin/python.*,#!/usr/bin/env python,'
