"""What may pass through a lab's hub."""

from provision.lab.layout import Layout

# Where clouds hand out a machine's credentials. Ray and Netdata ask there unless told not to.
METADATA = "169.254.0.0/16, 100.100.100.200, 168.63.129.16"


def ruleset(layout: Layout) -> str:
    """The hub's rules for nftables. Offline nodes need none: their hub has no uplink."""
    doors = [layout.bastion] if layout.bastion else layout.nodes
    family = "ip6" if layout.options.ipv6 else "ip"
    addresses = ", ".join(machine.login_address for machine in doors)
    return f"""
table inet hub {{
    counter metadata {{}}

    chain incoming {{
        type filter hook prerouting priority raw
        ip daddr {{ {METADATA} }} counter name metadata drop
    }}

    chain passing {{
        type filter hook forward priority filter
        iifname "control" oifname "control" accept
        iifname "lan" oifname "lan" accept
        iifname "patch" oifname "patch" accept
        ct state established,related accept
        iifname "outside" {family} daddr {{ {addresses} }} accept
        iifname "control" oifname "uplink" ip daddr != {layout.network.supernet(8)} accept
        meta l4proto tcp reject with tcp reset
        reject
    }}

    chain leaving {{
        type nat hook postrouting priority srcnat
        oifname "uplink" masquerade
    }}
}}
"""
