# Install Prometheus in $root, apart from the environment, which would else have to be built again.
step Installing Prometheus
"$prefix/env/bin/micromamba" create --yes --quiet --no-rc --root-prefix "$scratch/mamba" \
    --prefix "$root" --file conda.txt
