"""`rayrig check` on lab nodes. The clock, the GPU and the free disk are stand-in programs."""

import subprocess

from provision.lab.options import PASSWORD, Sudo
from tests.command_line import rayrig, rayrig_json
from tests.lab.nodes import ssh, ssh_command, stand_in

FILES = "sudo find / -xdev -type f ! -path '/var/log/*' -printf '%p %T@\\n' | sort | md5sum"
HOLD_PORT = """perl -MIO::Socket -le '
    $| = 1; $server = IO::Socket::INET->new(Listen => 1, LocalPort => 19999); print; <STDIN>'"""


def findings(lab, status):
    report = rayrig_json("check", "-i", lab.inventory, status=status)
    return {(each["node"], each["check"]): each["message"] for each in report["findings"]}


def set_variables(lab, name, text):
    (lab.folder / name).parent.mkdir(exist_ok=True)
    (lab.folder / name).write_text(text)


def test_bare_nodes_pass_and_stay_as_they_were(start_lab):
    lab = start_lab(nodes=2, lan=True, bastion=True)
    before = ssh(lab, "node0", FILES)
    report = rayrig_json("check", "-i", lab.inventory)
    assert [each for each in report["findings"] if each["check"] != "gpus"] == []
    assert [(each["system"], each["sudo"], each["address"]) for each in report["nodes"]] == [
        ("debian-12", "works", str(node.lan.ip)) for node in lab.layout.nodes
    ]
    assert ssh(lab, "node0", FILES) == before


def test_every_trouble_is_found_in_one_run(start_lab):
    lab = start_lab(nodes=4, lan=True)
    head, worker = lab.layout.nodes[:2]
    stand_in(lab, "node0", "date", 'exec /bin/date -d "90 seconds" "$@"')
    stand_in(lab, "node0", "df", "echo 1500000000")
    ssh(lab, "node1", f"sudo ip route add prohibit {head.lan.ip}")
    set_variables(lab, "host_vars/node2.yml", f"rayrig_address: {worker.lan.ip + 50}")
    lab.kill("node3")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(ssh_command(lab, "node1", HOLD_PORT), **pipes) as holder:
        holder.stdout.readline()
        found = findings(lab, status=1)

    assert "s ahead of this machine's" in found["node0", "clock"]
    assert "1.5 GB free for /opt/rayrig" in found["node0", "disk"]
    assert f"cannot reach node1 on {worker.lan.ip}:6380" in found["node0", "network"]
    assert f"cannot reach node0 on {head.lan.ip}:6379" in found["node1", "network"]
    assert "set rayrig_netdata_port" in found["node1", "ports"]
    assert "is not an address of this node" in found["node2", "network"]
    assert "does not answer" in found["node3", "login"]


def test_what_up_cannot_get_past_is_found_beside_the_other_troubles(start_lab):
    lab = start_lab(nodes=3)
    for node, options in (("node0", "noexec,size=100m"), ("node1", "ro")):
        enter = ["nsenter", "--mount", "--target", str(lab.first_process(node))]
        subprocess.run([*enter, "mount", "-t", "tmpfs", "-o", options, "disk", "/opt"], check=True)
    stand_in(lab, "node2", "getconf", "echo glibc 2.17")
    ssh(lab, "node2", "sudo rm /usr/bin/apt-get /usr/bin/tar")
    set_variables(lab, "host_vars/node2.yml", "rayrig_apt_packages: [jq]")
    refusals = [
        "/opt is mounted with noexec",
        "/opt is on a read-only disk",
        "It has glibc 2.17",
        "It has neither apt nor dnf",
        "It has no tar",
    ]

    found = " ".join(rayrig("check", "-i", lab.inventory, status=1).stdout.split())
    assert all(text in found for text in [*refusals, "0.1 GB free for /opt/rayrig"]), found
    refused = " ".join(rayrig("up", "-i", lab.inventory, status=1).stderr.split())
    assert all(text in refused for text in refusals), refused


def test_gpus_are_listed_and_need_room_for_cuda(start_lab):
    lab = start_lab(nodes=1)
    stand_in(lab, "node0", "nvidia-smi", "echo Tesla T4; echo Tesla T4")
    stand_in(lab, "node0", "df", "echo 9000000000")
    assert "19 GB are needed" in findings(lab, status=1)["node0", "disk"]
    set_variables(lab, "group_vars/all.yml", "rayrig_cuda: 'false'")
    assert rayrig_json("check", "-i", lab.inventory)["nodes"][0]["gpus"] == ["Tesla T4"] * 2


def test_a_sudo_password_is_missed_tried_and_never_shown(start_lab):
    lab = start_lab(nodes=3, sudo=Sudo.PASSWORD)
    set_variables(lab, "host_vars/node1.yml", f"ansible_become_password: {PASSWORD}")
    set_variables(lab, "host_vars/node2.yml", "ansible_become_password: mistaken")
    result = rayrig("check", "-i", lab.inventory, status=1)
    assert "warning, sudo: node0: sudo asks for a password" in result.stdout
    assert "problem, sudo: node2: sudo refuses the password" in result.stdout
    assert "node1:" not in result.stdout
    assert not any(word in result.stdout + result.stderr for word in (PASSWORD, "mistaken"))


def test_no_sudo_is_a_warning_until_something_needs_it(start_lab):
    lab = start_lab(nodes=1, sudo=Sudo.NONE)
    set_variables(lab, "group_vars/all.yml", f"ansible_become_password: {PASSWORD}")
    set_variables(lab, "host_vars/node0.yml", "rayrig_nat: 'false'")
    assert findings(lab, status=0)["node0", "sudo"].startswith("The user has no sudo")
    set_variables(lab, "host_vars/node0.yml", "rayrig_apt_packages: [cron]")  # It is there already.
    findings(lab, status=0)
    set_variables(lab, "host_vars/node0.yml", "{rayrig_sudo: false, rayrig_upgrade: true}")
    assert "rayrig_upgrade cannot do without" in findings(lab, status=1)["node0", "sudo"]
    set_variables(lab, "host_vars/node0.yml", "rayrig_apt_packages: [jq]")
    assert "rayrig_apt_packages cannot do without" in findings(lab, status=1)["node0", "sudo"]


def test_a_misspelt_setting_is_refused_as_up_would_refuse_it(start_lab):
    lab = start_lab(nodes=1)
    set_variables(lab, "group_vars/all.yml", "rayrig_prefx: /srv/rayrig")
    assert "Did you mean rayrig_prefix" in rayrig("check", "-i", lab.inventory, status=2).stderr


def test_a_running_cluster_is_not_in_its_own_way(up_lab):
    assert {check for _, check in findings(up_lab, status=0)} <= {"gpus"}
