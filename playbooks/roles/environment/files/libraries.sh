# Install in $root what trials have beyond the base: TensorFlow, pandas, JupyterLab and the rest.
need_room "$($cuda && echo 16000 || echo 3500)"  # With the pack, while it is being sent.
python=$prefix/env/bin/python
source wheels.sh

step Installing wheels
libraries_lock >libraries.lock
if $cuda; then
    sed -i -E '/^tensorflow(-cpu)?==/,/[^\\]$/d' libraries.lock
    cat cuda.lock >>libraries.lock
fi
install_locked --target "$root" --requirement libraries.lock

# A third of the files, and of use only for compiling TensorFlow operators.
rm -rf "$root/tensorflow/include"
make_scripts_movable

step Compiling bytecode
PYTHONPATH=$root compile_imports 'import tensorflow, keras' 'import gensim, pandas'
