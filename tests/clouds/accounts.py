"""Keeping the tests away from the developer's own cloud accounts, and from metadata addresses."""

import os

AWS_KEY, AWS_SECRET = "AKIAREHEARSAL", "not-a-real-secret"


def use_dummy_account(monkeypatch, folder, endpoint):
    for name in [name for name in os.environ if name.startswith(("AWS_", "OS_"))]:
        monkeypatch.delenv(name)
    variables = {
        "AWS_ACCESS_KEY_ID": AWS_KEY,
        "AWS_SECRET_ACCESS_KEY": AWS_SECRET,
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": folder / "aws-config",
        "AWS_SHARED_CREDENTIALS_FILE": folder / "aws-credentials",
        "BOTO_CONFIG": folder / "boto",
        "AWS_LOGIN_CACHE_DIRECTORY": folder / "aws-login",
        "OS_CLIENT_CONFIG_FILE": os.devnull,  # If it were missing, the developer's own is read.
        "OS_CLIENT_SECURE_FILE": os.devnull,
    }
    for name, value in variables.items():
        monkeypatch.setenv(name, str(value))
