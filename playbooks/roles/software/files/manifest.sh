# A build's manifest lists its files with their sizes. Bytecode is left out: Python remakes it.

list_files() {
    (cd "$1" && find . ! -type d ! -name '*.pyc' ! -path './manifest*' -printf '%s %P\n') |
        LC_ALL=C sort
}

is_intact() {
    [[ -s $1/manifest && -s $1/files ]] &&
        [[ -z $(list_files "$1" | LC_ALL=C comm -13 - "$1/manifest" 2>&1) ]]
}
