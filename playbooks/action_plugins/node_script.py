"""Run a role's bash script on a node that may have no Python, in one round trip.

script:     A file of the role. It reports with lines of NAME=VALUE, such as `changed=true`.
variables:  The script's variables. Lists become arrays. `prefix` is always there.
files:      Texts to put in the script's working folder, by name.
uploads:    Files of the controller to put there, by name.
downloads:  Give the script the controller's indexes, certificates and proxy, and a way out
            through the controller if `rayrig_offline` says that the node has none.
background: Start a script that downloads, and report nothing. A later task must run it again, and
            wait. The way out through the controller ends with the task, so there it is not started.

Its task needs `connection: ansible.builtin.ssh`: Mitogen, which `rayrig up` uses, starts Python.

In check mode, a script is not run. It counts as a change, unless it is for the background.
"""

from typing import Any

from ansible.module_utils.parsing.convert_bool import boolean
from ansible.plugins.action import ActionBase

from playbooks.controller import downloads, scripts
from playbooks.controller.ansible_internals import (
    add_ssh_options,
    read_role_file,
    run_without_python,
)

USE_CERTIFICATES = 'export {SSL_CERT_FILE,CURL_CA_BUNDLE,MAMBA_SSL_VERIFY}="$PWD/authorities.pem"'
CAN_CONNECT = """for end in "${ends[@]}"; do timeout 4 bash -c ': >"/dev/tcp/$0"' "$end"; done"""


class ActionModule(ActionBase):  # type: ignore[misc]
    _VALID_ARGS = frozenset({"script", "variables", "files", "uploads", "downloads", "background"})

    def run(self, tmp: None = None, task_vars: Any = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        options = self._task.args
        in_background = boolean(options.get("background", False))
        if self._task.check_mode:
            return {"changed": not in_background}
        host = self._task.delegate_to or task_vars["inventory_hostname"]
        prefix = task_vars["hostvars"][host].get("rayrig_node", {}).get("prefix", "")
        script = read_role_file(self, options["script"]).decode()
        variables = {"prefix": prefix, **options.get("variables", {})}
        files = {name: str(text).encode() for name, text in options.get("files", {}).items()}
        files |= {
            name: read_role_file(self, path) for name, path in options.get("uploads", {}).items()
        }
        if not options.get("downloads"):
            return self._send(script, variables, files)

        route = self._route(self._templar.template(task_vars["rayrig_offline"]))
        if in_background and route.ssh_options:
            return {"changed": False}
        exported = downloads.index_variables() | route.variables
        script = "\n".join([*(f"export {name}" for name in exported), script])
        if certificates := downloads.certificates():
            files["authorities.pem"] = certificates
            script = f"{USE_CERTIFICATES}\n{script}"
        add_ssh_options(self, route.ssh_options)
        command = scripts.OPEN_AND_START if in_background else scripts.OPEN_AND_RUN
        return self._send(script, variables | exported, files, command)

    def _route(self, offline: object) -> downloads.Route:
        from playbooks.controller.conda import channel_url

        sources = [channel_url(), *downloads.index_urls()]
        if offline == "auto":
            ends = downloads.first_hops(sources)
            offline = "failed" in self._send(CAN_CONNECT, {"ends": ends}, {})
        if not boolean(offline):
            return downloads.direct_route()
        return downloads.route_through_controller(downloads.tunnel_port(), sources)

    def _send(
        self,
        script: str,
        variables: dict[str, Any],
        files: dict[str, bytes],
        command: str = scripts.OPEN_AND_RUN,
    ) -> dict[str, Any]:
        result = run_without_python(self, command, scripts.pack(script, variables, files))
        if result["rc"]:
            said = scripts.error_text(result["stderr"])
            return {"failed": True, "msg": said or f"It ended with status {result['rc']}."}
        report = scripts.read_report(result["stdout"])
        return {"changed": report.pop("changed", False), "report": report}
