---
# A service is a script that its role installs as PREFIX/etc/services/NAME.sh. It runs in the
# prefix, as the login user, and logs to logs/NAME.log. Three comments in it mean something:
#
#   # Needs: PATH...  It waits until these exist, so it can be started before its software is there.
#   # Reads: PATH...  It is out of date once one of these has changed since it started.
#   # Port: NUMBER    It does not start while another program has this port.
#
# systemd runs the services where it can, and supervisord elsewhere. A handler restarts one in the
# same way under both, and without sudo: `rayrig-node restart NAME` ends it, and it is started again.

# The services of this node. Any other is stopped and removed.
services_wanted: >-
  {{ ['atop', 'netdata', 'psutil', 'ray']
     + (['jupyter'] if rayrig_is_head and rayrig_jupyter | bool else []) + dashboards_services }}
