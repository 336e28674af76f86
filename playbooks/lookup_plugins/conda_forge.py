"""`lookup('conda_forge', SPEC..., machine=...)` solves an environment for a node.

Without specs, it gives the path of micromamba for that machine.
"""

from typing import Any

from ansible.errors import AnsibleError
from ansible.plugins.lookup import LookupBase


class LookupModule(LookupBase):  # type: ignore[misc]
    def run(self, terms: list[str], variables: Any = None, *, machine: str) -> list[str]:
        from playbooks.controller import conda

        try:
            return [
                conda.explicit_list(terms, machine) if terms else str(conda.micromamba(machine))
            ]
        except Exception as error:  # rattler's errors have no common base.
            raise AnsibleError(
                f"The controller could not get the conda packages. Check rayrig_conda_packages, "
                f"and that it reaches conda-forge: {error}"
            ) from None
