# An older build may not fit the services of this version, which wait while there is none.
if [[ -L $prefix/$link ]]; then
    rm "$prefix/$link"
    echo changed=true
fi
