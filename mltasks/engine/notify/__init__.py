"""`--notify`: a process beside the scheduler reads the journal, and sends what matters by Apprise.

The supervisor starts that `process`. Its `notifier` sends the `messages` that are due to the
`services` that the job's links name. So no service can slow the scheduler, or break it.
"""

from pathlib import Path

# Holds the URLs, if the command line does not. No process of the sweep may inherit it.
VARIABLE = "RAYRIG_NOTIFY"

# Beside the engine's code on a head. The rest of what Apprise imports comes with every Ray.
SHIPPED_FOLDER = Path("notify-packages")
SHIPPED_PACKAGES = ("apprise", "markdown", "oauthlib", "requests_oauthlib")
