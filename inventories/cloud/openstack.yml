# A head on OpenStack, with up to eight workers while a sweep has trials waiting.
# Credentials: source your project's RC file, or set OS_CLOUD to a cloud of your clouds.yaml.
provider: openstack
image: Ubuntu 24.04     # A name or an id, as are the size and the networks.
size: m1.large
min: 0                  # Workers that are always there,
max: 8                  # and the most.
idle_seconds: 300       # A worker that has had no trial for so long is released.
network: private        # Needed if the project has several.
public_network: public  # The head gets a floating address here. Workers are reached through it.

# region: RegionOne     # Default: that of your credentials.
# user: cloud-user      # Default: ubuntu, or debian for an image of that name.
