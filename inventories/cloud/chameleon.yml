# Two bare-metal nodes of a lease on Chameleon, or on another OpenStack with Blazar's reservations.
# Credentials: source the RC file of the lease's site, or set OS_CLOUD to it in your clouds.yaml.
provider: openstack
# Replace it with the id under "reservations" in `openstack reservation lease show LEASE`.
# The lease's own id is another.
reservation: 00000000-0000-0000-0000-000000000000
count: 2                # The head included. At most the nodes of the reservation.
image: CC-Ubuntu24.04
size: baremetal
user: cc                # The default for an image whose name begins with CC-.
network: sharednet1
public_network: public  # The head gets a floating address here. Workers are reached through it.
boot_seconds: 1800      # Bare metal takes longer to start than a virtual machine.
