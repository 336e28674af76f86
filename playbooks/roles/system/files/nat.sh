# Move the default route to the NAT gateway, and note for a purge how to move it back.
gateway=$(ip -4 route show default | awk '$2 == "via" {print $3; exit}')
[[ " ${nat_gateways[*]} " != *" $gateway "* ]] || exit 0

for index in "${!first_gateways[@]}"; do
    [[ $gateway == "${first_gateways[index]}" ]] || continue
    echo changed=true
    if $dry_run; then exit; fi
    echo "route replace default via $gateway" >"$prefix/routes-back"
    # A login over IPv4 must keep its way back, or this very connection would be cut.
    [[ $client != *.* ]] || internal+=("$client/32")
    for network in "${internal[@]}"; do
        if [[ $(ip route get "${network%/*}") == *"via $gateway "* && -z $(ip route show "$network") ]]; then
            ip route add "$network" via "$gateway"
            echo "route delete $network via $gateway" >>"$prefix/routes-back"
        fi
    done
    ip route replace default via "${nat_gateways[index]}"
    exit
done
echo "Its gateway (${gateway:-none}) is not one of the Virtual Wall's." \
    "Unset rayrig_nat, or add the gateway to rayrig_nat_gateways." >&2
exit 1
