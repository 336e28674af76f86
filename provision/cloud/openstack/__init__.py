"""OpenStack: Nova, Neutron and Glance."""
