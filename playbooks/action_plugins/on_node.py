"""Run a role's script, or a command of the node agent, in one round trip.

Modules need a Python that a bare node lacks, and take a trip or more for each file.

script:     A bash file of the role. It reports with lines of NAME=VALUE, such as `changed=true`.
variables:  The script's variables. Lists become arrays.
files:      Texts to put in the script's working folder, by name.
uploads:    Files of the controller to put there, by name.
downloads:  Give the script the controller's indexes, certificates and proxy, and a way out
            through the controller if `rayrig_offline` says that the node has none.
agent:      Instead of a script, a command of playbooks/agent.
arguments:  The command's keywords.
in_env:     Run the command with Ray's settings.

In check mode, a script counts as a change and is not run. The agent is told `dry_run`.
"""

import json
import random
import shlex
from pathlib import Path
from typing import Any

from ansible.module_utils.parsing.convert_bool import boolean
from ansible.plugins.action import ActionBase

from playbooks.controller import downloads, parcel

RUN_AGENT = """
export RAYRIG_PREFIX=$prefix
exec "${launcher[@]}" "$prefix/env/bin/python" -Es -m rayrig_node "$command" - <arguments.json
"""
USE_CERTIFICATES = 'export {SSL_CERT_FILE,CURL_CA_BUNDLE,MAMBA_SSL_VERIFY}="$PWD/authorities.pem"'
CAN_CONNECT = """for end in "${ends[@]}"; do timeout 4 bash -c ': >"/dev/tcp/$0"' "$end"; done"""


class ActionModule(ActionBase):  # type: ignore[misc]
    _VALID_ARGS = frozenset(
        {"script", "variables", "files", "uploads", "downloads", "agent", "arguments", "in_env"}
    )

    def run(self, tmp: None = None, task_vars: Any = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        host = self._task.delegate_to or task_vars["inventory_hostname"]
        node = task_vars["hostvars"][host].get("rayrig_node", {})
        if "agent" in self._task.args:
            return self._run_agent(node)
        if self._task.check_mode:
            return {"changed": True}
        return self._run_script(node, task_vars)

    def _run_agent(self, node: dict[str, Any]) -> dict[str, Any]:
        options = self._task.args
        arguments = dict(options.get("arguments", {}))
        if self._task.check_mode:
            if not node["has_python"]:
                return {"changed": True}
            arguments["dry_run"] = True
        texts = {**parcel.agent_files(), "arguments.json": json.dumps(arguments, default=str)}
        variables = {
            "prefix": node["prefix"],
            "command": options["agent"],
            "launcher": [f"{node['prefix']}/bin/in-env"] if options.get("in_env") else [],
        }
        return self._send(RUN_AGENT, variables, {n: text.encode() for n, text in texts.items()})

    def _run_script(self, node: dict[str, Any], task_vars: Any) -> dict[str, Any]:
        options = self._task.args
        script = self._read(options["script"]).decode()
        variables = {"prefix": node.get("prefix", ""), **options.get("variables", {})}
        files = {name: str(text).encode() for name, text in options.get("files", {}).items()}
        files |= {name: self._read(path) for name, path in options.get("uploads", {}).items()}
        if not options.get("downloads"):
            return self._send(script, variables, files)

        route = self._route(self._templar.template(task_vars["rayrig_offline"]))
        exported = downloads.index_variables() | route.variables
        script = "\n".join([*(f"export {name}" for name in exported), script])
        if certificates := downloads.certificates():
            files["authorities.pem"] = certificates
            script = f"{USE_CERTIFICATES}\n{script}"
        before = self._connection.get_option("ssh_extra_args") or ""
        self._connection.set_option("ssh_extra_args", f"{shlex.join(route.ssh_options)} {before}")
        return self._send(script, variables | exported, files)

    def _route(self, offline: object) -> downloads.Route:
        from playbooks.controller.conda import channel_url

        sources = [channel_url(), *downloads.index_urls()]
        if offline == "auto":
            proxy = downloads.controller_proxy()
            ends = ["{}/{}".format(*downloads.endpoint(u)) for u in ([proxy] if proxy else sources)]
            offline = "failed" in self._send(CAN_CONNECT, {"ends": ends}, {})
        if not boolean(offline):
            return downloads.direct_route()
        port = random.SystemRandom().randrange(21000, 32000)  # Above Ray's, below the kernel's.
        return downloads.route_through_controller(port, sources)

    def _read(self, name: str) -> bytes:
        return Path(self._find_needle("files", name)).read_bytes()

    def _send(
        self, script: str, variables: dict[str, Any], files: dict[str, bytes]
    ) -> dict[str, Any]:
        content = parcel.pack(script, variables, files)
        result = self._low_level_execute_command(parcel.OPEN_AND_RUN, in_data=content)
        if result["rc"]:
            said = parcel.complaint(result["stderr"])
            return {"failed": True, "msg": said or f"It ended with status {result['rc']}."}
        report = parcel.read_report(result["stdout"])
        return {
            "changed": report.pop("changed", False),
            "details": report.pop("details", []),
            "report": report,
        }
