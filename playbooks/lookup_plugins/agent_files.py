"""`lookup('agent_files')` gives the node agent's source, by its path under the prefix."""

from typing import Any

from ansible.plugins.lookup import LookupBase

from playbooks.controller import parcel


class LookupModule(LookupBase):  # type: ignore[misc]
    def run(self, terms: list[str], variables: Any = None) -> list[dict[str, str]]:
        return [{f"lib/{name}": text for name, text in parcel.agent_files().items()}]
