"""Files that describe machines in a form that is not read: what each is, and what to do."""

import re

_ENOUGH = 20_000  # Characters. Some signs take quadratic time.
_PLAIN = "Write a line of `user@host` for each node."
SAVE_DYNAMIC = "Save its hosts with `ansible-inventory -i FILE --list --yaml > nodes.yml`."

# The first that is found in the text wins.
_FORMATS = {
    r'"_meta"\s*:': f"the JSON of a dynamic Ansible inventory. {SAVE_DYNAMIC}",
    r'^\s*(resource|provider|variable|output|module) "[\w-]+"': (
        "Terraform's source. Apply it, and give what `terraform output -json` prints."
    ),
    r'\A(?s:.*Outputs:)?\s*[\w-]+ += (["\[{]|to(list|set|map)\(|<sensitive>)': (
        "Terraform's output as text, or TOML that is not named *.toml. For Terraform or OpenTofu,"
        " add -json to `output`."
    ),
    r"Vagrant\.configure": "a Vagrantfile. Give what `vagrant ssh-config` prints.",
    r"^(import|from) geni\b": "a CloudLab profile. Start the experiment, and save its manifest.",
    r'^\W*Reservations"?:': f"the output of `aws ec2 describe-instances`. {_PLAIN}",
    r'"networkInterfaces"\s*:': f"the output of `gcloud compute instances list`. {_PLAIN}",
    r'"Networks"\s*:': f"the output of `openstack server list`. {_PLAIN}",
    r'^\W*apiVersion"?:': (
        "a Kubernetes object. To run there, make a Ray with `rayrig kuberay`, and give its address."
    ),
    r"^clouds:(?s:.*)\sauth:": "OpenStack's clouds.yaml. Write a cloud file instead.",
    r"^services:(?s:.*)\s(image|build):": f"a Docker Compose file. {_PLAIN}",
    r"^(NodeName|PartitionName|ClusterName)=|^PARTITION\s+AVAIL": (
        "Slurm's description of its nodes. Write a Slurm file, which starts with `slurm:`."
    ),
    r"^[\w.-]+\[\d+[-,][\d,-]+\]": (
        "a Slurm host list. Give what `scontrol show hostnames LIST` prints, or write a range as"
        " Ansible does: node[01:04]."
    ),
    r"^\S+ (ssh-(rsa|ed25519)|ecdsa-sha2-\w+) AAAA": f"SSH's known_hosts. {_PLAIN}",
    r"^(ssh-(rsa|ed25519)|ecdsa-sha2-\w+) AAAA": f"a public key. {_PLAIN}",
    r"^\s*(\d+(\.\d+){3}|::1)[ \t]+(?!(head|worker)\s*$)[A-Za-z][\w.-]*(\s[^=\n]*)?$": (
        f"in the form of /etc/hosts. {_PLAIN}"
    ),
    r"^[\w.-]+[ \t]+\d+([ \t]+[\w.-]+[ \t]+\d+)*[ \t]*$": (
        "a host file with bare numbers, as LSF's. Write `host:PORT` or `host slots=COUNT`."
    ),
    r"^\s*[|│┃].*[|│┃].*[|│┃]|\A([\w .@-]+([,;\t] ?(?!head|worker)\w[\w .@:-]*)+(\n|\Z)){2}": (
        f"a table. {_PLAIN} For SLICES, add `--format ansible` to `slices bi list`."
    ),
}


def other_format(text: str) -> str | None:
    """Why a text is refused, if it is in a format that can be named."""
    start = text[:_ENOUGH]
    found = (what for sign, what in _FORMATS.items() if re.search(sign, start, re.MULTILINE))
    return next((f"this format is not read: it is {what}" for what in found), None)
