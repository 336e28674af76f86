"""`lookup('become_password_asked')` says whether the command line gave a sudo password."""

from typing import Any

from ansible.plugins.lookup import LookupBase

from playbooks.controller.ansible_internals import become_password_was_asked


class LookupModule(LookupBase):  # type: ignore[misc]
    def run(self, terms: list[str], variables: Any = None) -> list[bool]:
        return [become_password_was_asked()]
