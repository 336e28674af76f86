"""`lookup('become_password_asked')` says whether the command line gave a sudo password."""

from typing import Any

from ansible import context
from ansible.plugins.lookup import LookupBase


class LookupModule(LookupBase):  # type: ignore[misc]
    def run(self, terms: list[str], variables: Any = None) -> list[bool]:
        return [any(map(context.CLIARGS.get, ("become_ask_pass", "become_password_file")))]
