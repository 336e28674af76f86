# Install the user's added packages in $root, apart from the base and the libraries.
python=$prefix/env/bin/python
source wheels.sh

step Resolving
{ uv pip list --format freeze; uv pip list --format freeze --target "$prefix/libraries"; } >pins.txt
mapfile -t installed < <(sed 's/==.*//; s/^/--no-emit-package=/' pins.txt)
uv pip compile extras.txt --constraint pins.txt "${installed[@]}" \
    --emit-index-url --emit-find-links >missing.txt

step Installing wheels
uv pip install --no-deps --compile-bytecode --target "$root" --requirement missing.txt
make_scripts_movable
