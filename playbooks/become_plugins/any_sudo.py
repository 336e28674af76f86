"""Ansible's `sudo`, which also knows sudo-rs, the sudo of Ubuntu 26.04.

That one wraps the prompt that it is given, as in `[sudo: PROMPT] Password:`, and has its own words
for a wrong or missing password. Ansible 2.19 would wait for the bare prompt until its time is up.
"""

from ansible.plugins.become import sudo

DOCUMENTATION = sudo.DOCUMENTATION  # Ansible reads a plug-in's options from it.


class BecomeModule(sudo.BecomeModule):  # type: ignore[misc]
    fail = (*sudo.BecomeModule.fail, "Authentication failed, try again.")
    missing = (*sudo.BecomeModule.missing, "interactive authentication is required")

    def check_password_prompt(self, b_output: bytes) -> bool:
        wrapped = f"[sudo: {self.prompt}]".encode()
        return bool(super().check_password_prompt(b_output)) or wrapped in b_output
