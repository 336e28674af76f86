"""Ansible's `sudo`, which also knows sudo-rs, the sudo of Ubuntu 26.04.

That one wraps the prompt that it is given, as in `[sudo: PROMPT] Password:`, and has its own words
for a wrong or missing password. Ansible 2.19 would wait for the bare prompt until its time is up.
"""

from playbooks.controller.ansible_internals import SUDO_DOCUMENTATION, Sudo

DOCUMENTATION = SUDO_DOCUMENTATION


class BecomeModule(Sudo):  # type: ignore[misc]
    fail = (*Sudo.fail, "Authentication failed, try again.")
    missing = (*Sudo.missing, "interactive authentication is required")

    def check_password_prompt(self, b_output: bytes) -> bool:
        wrapped = f"[sudo: {self.prompt}]".encode()
        return bool(super().check_password_prompt(b_output)) or wrapped in b_output
