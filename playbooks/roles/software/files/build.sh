# Build the software by its recipe, unless the folder $kept_in has it from an earlier reservation.
source common.sh

root=$build/root
kept_in=${kept_in/#\~/$HOME}
kept=$kept_in/$name
log=$prefix/logs/build-$kind.log
step() { echo "[${SECONDS} s] $*"; }

take_kept() {
    [[ -n $kept_in && -d $kept ]] || return
    step "Unpacking $kept" >"$log"
    if unpack "$kept/zstd.tar" <"$kept/build.tar.zst" 2>>"$log"; then install_unpacked; return; fi
    rm -rf "$kept" "$scratch"/*
    false
}

give_up() {
    ${is_optional:-false} || fail "$log ends:"$'\n'"$(tail -n 10 "$log")"
    rm -rf "$prefix/bundles/$kind"-* "$scratch" "${prefix:?}/$link"
    echo "failure=$(tail -n 1 "$log" | sed -E 's,://[^/ ]+@,://****@,g') (see $log on $HOSTNAME)"
    exit
}

follow_recipe() {
    # A service that waits for this build must not find a half of it.
    if [[ $(readlink "$prefix/$link") == "$root" ]]; then rm "$prefix/$link"; fi
    rm -rf "$build"
    mkdir "$build"
    set +e  # In a condition, the subshell would ignore its own -e.
    (set -e; export HOME=$scratch TMPDIR=$scratch; source recipe.sh) >"$log" 2>&1
    (($? == 0)) || give_up
    set -e
    (cd "$build" && find root -print0 && printf '%s\0' files manifest) >"$build/files"
    list_files "$build" >"$build/manifest.new"
    mv "$build/manifest.new" "$build/manifest"
    step Done >>"$log"
}

keep() {
    local draft=$kept.$HOSTNAME
    point_link  # The base packs itself with its own zstd.
    mkdir -p "$draft"
    pack_zstd >"$draft/zstd.tar" && pack >"$draft/build.tar.zst" ||
        { rm -rf "$draft"; fail "Cannot keep the build in $kept_in. Make room there."; }
    mv -T "$draft" "$kept" || rm -r "$draft"  # Another cluster was quicker.
}

if [[ -n $kept_in ]] && ! { [[ $kept_in == /* ]] && mkdir -p "$kept_in" && [[ -w $kept_in ]]; }; then
    fail "Cannot keep builds in $kept_in. Set rayrig_keep_builds to the full path of a folder" \
        "that you may write in on the nodes."
fi
begin
mkdir -p "$prefix/logs"
is_intact "$build" || take_kept || follow_recipe
if [[ -n $kept_in && ! -d $kept ]]; then keep; fi
finish
