#!/bin/sh
# Any program can be a trainer. Its metrics are the last JSON object that it prints.
#
# rayrig sweep grid.csv --command 'sh compress.sh {level} {lines}' --metric bytes:min
set -eu

bytes=$(seq "$2" | gzip "-$1" | wc -c)
printf '{"bytes": %d}\n' "$bytes"
