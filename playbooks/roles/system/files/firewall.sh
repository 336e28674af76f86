# Have firewalld open Ray's ports to the other nodes alone, and note for a purge how to close them.
# Now and for later boots, and with no reload, which would drop other people's temporary rules.
interface=$(ip -o address show to "$address" | awk '{print $2; exit}')
zone=$(firewall-cmd --get-zone-of-interface="$interface" 2>/dev/null) ||
    zone=$(firewall-cmd --get-default-zone)

for lasting in "" --permanent; do
    present=$(firewall-cmd $lasting --zone="$zone" --list-rich-rules)
    lacking=()
    for peer in "${peers[@]}"; do
        family=$([[ $peer == *:* ]] && echo ipv6 || echo ipv4)
        for ports in 6379-6389 20000-20999; do
            # Word for word as firewalld lists it.
            rule="rule family=\"$family\" source address=\"$peer\" port port=\"$ports\" protocol=\"tcp\" accept"
            [[ $present == *"$rule"* ]] || lacking+=("$rule")
        done
    done
    ((${#lacking[@]})) || continue
    echo changed=true
    if $dry_run; then exit; fi
    printf '%s\n' "${lacking[@]/#/$zone }" >>"$prefix/firewall-rules"
    firewall-cmd --quiet $lasting --zone="$zone" "${lacking[@]/#/--add-rich-rule=}"
done
