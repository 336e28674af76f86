"""What Rocky Linux has in place of apt: Debian 12's dnf, rpm and firewalld, on a node without apt.

The repository is made here. Its tar is Debian's program, which the node then lacks.
"""

import pytest

from tests.command_line import rayrig, rayrig_json
from tests.lab.clusters import ansible_playbook, edited_list
from tests.lab.nodes import ssh, wait_until

pytestmark = pytest.mark.long

BECOME_ROCKY = r"""
set -eu
printf '#!/bin/sh\nexit 101\n' | install /dev/stdin /usr/sbin/policy-rc.d
apt-get update -qq
DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends \
    createrepo-c dbus dnf firewalld netbase rpm
mkdir -p /etc/rpm /etc/dnf/vars /etc/yum.repos.d /srv/packages /run/dbus
echo '%_dbpath /var/lib/rpm' >/etc/rpm/macros
echo 9 >/etc/dnf/vars/releasever
printf '[made]\nname=made\nbaseurl=file:///srv/packages\ngpgcheck=0\n' >/etc/yum.repos.d/made.repo

package() {  # Name, version, the program that it holds, and a further line of its description.
    printf '%s\n' "Name: $1" "Version: $2" 'Release: 1' 'Summary: -' 'License: -' \
        'AutoReqProv: no' "${4:-}" %description \
        %install "install -D $3 %{buildroot}/usr/bin/$1" \
        %files "/usr/bin/$1" >/tmp/spec
    rpmbuild -bb --quiet -D '_rpmdir /srv/packages' -D '_build_id_links none' \
        -D '__os_install_post %{nil}' /tmp/spec
}
package tar 1 /usr/bin/tar
package Library 1 /usr/bin/true
package my_tool 1 /usr/bin/true 'Requires: Library'
package own 1 /usr/bin/true
package older 1 /usr/bin/true
package older 2 /usr/bin/true
createrepo_c --quiet /srv/packages
rpm --install /srv/packages/*/older-1-*

rm /usr/bin/tar /usr/bin/apt* /usr/bin/dpkg* /usr/bin/perl* /etc/debian_version
printf 'ID=rocky\nVERSION_ID=9.6\n' >/usr/lib/os-release
sed -i 's/^IPv6_rpfilter=.*/IPv6_rpfilter=no/' /etc/firewalld/firewalld.conf  # Few kernels have it.
dbus-daemon --system --fork
setsid --fork firewalld --nofork </dev/null >/var/log/firewalld.out 2>&1
"""
PACKAGES = "rpm --query --all --queryformat '%{NAME}-%{VERSION}\\n' | sort | xargs"
BLOCK = "rule priority=-1 port port=6379-6389 protocol=tcp reject"
RULES = "sudo firewall-cmd --list-rich-rules; sudo firewall-cmd --permanent --list-rich-rules"


@pytest.fixture(scope="module")
def lab(running_lab):
    with running_lab(nodes=3, lan=True) as lab:
        ssh(lab, "node1", "cat >/tmp/script && sudo sh /tmp/script", stdin=BECOME_ROCKY)
        wait_until(lambda: ssh(lab, "node1", "sudo firewall-cmd --state", status=None) == "running")
        yield lab


def findings(inventory, status):
    report = rayrig_json("check", "-i", inventory, status=status)
    return {
        (f["node"], f["check"]): f["message"] for f in report["findings"] if f["check"] != "gpus"
    }


def test_without_sudo_the_missing_tar_and_the_firewall_are_both_refused(lab, tmp_path):
    inventory = edited_list(lab, tmp_path, all={"rayrig_sudo": False})
    found = findings(inventory, status=1)
    assert "It has no tar" in found["node1", "system"]
    assert "cannot reach node1" in found["node0", "network"]
    assert "It has no tar" in rayrig("up", "-i", inventory, "--dry-run", status=1).stderr


def test_packages_are_added_and_ports_opened_to_the_cluster_alone_until_a_purge(lab, tmp_path):
    mistyped = edited_list(
        lab, tmp_path, ["node0", "node1"], all={"rayrig_apt_packages": ["my_tol"]}
    )
    assert "my_tol" in rayrig("up", "-i", mistyped, status=1).stderr
    ssh(lab, "node1", "sudo rpm --install /srv/packages/*/own-1-*")
    wishes = {"rayrig_apt_packages": ["my_tool"], "rayrig_upgrade": True}
    inventory = edited_list(lab, tmp_path, ["node0", "node1"], node1=wishes)
    (warning,) = findings(inventory, status=0).values()
    assert "it runs firewalld. `up` opens ports" in warning

    ansible_playbook(inventory, "--tags", "system")
    assert ssh(lab, "node1", PACKAGES) == "Library-1 my_tool-1 older-2 own-1 tar-1"
    assert findings(inventory, status=0) == {}
    assert len(ssh(lab, "node1", RULES).splitlines()) == 4
    assert ansible_playbook(inventory, "--tags", "system").count(" changed=0 ") == 2
    (outsider,) = findings(lab.inventory, status=0).values()  # node2 is not let in yet.
    assert "firewalld" in outsider
    ssh(lab, "node1", f"sudo firewall-cmd --add-rich-rule='{BLOCK}'")
    assert "cannot reach node1" in findings(inventory, status=1)["node0", "network"]
    ssh(lab, "node1", f"sudo firewall-cmd --remove-rich-rule='{BLOCK}'")

    rayrig("down", "--purge", "-i", inventory)
    assert ssh(lab, "node1", PACKAGES) == "older-2 own-1"
    assert ssh(lab, "node1", RULES) == ""
