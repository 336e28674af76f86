echo "$1" >"$RAYRIG_TRIAL_DIR/side.txt"
echo "{\"area\": $(($1 * $1 + $(cat margin.txt)))}"
