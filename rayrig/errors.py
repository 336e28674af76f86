"""The errors that the public interface raises."""

from collections.abc import Iterator
from contextlib import contextmanager

import mltasks.errors
import monitoring.errors
import provision.errors


class RayrigError(Exception):
    """Some work failed. The message names the place, the cause and the fix."""

    exit_status = 1


class InputError(RayrigError):
    """A file or an option is wrong, and nothing was started."""

    exit_status = 2


@contextmanager
def public_errors() -> Iterator[None]:
    """Turn the inner packages' expected errors into public ones. Also works as a decorator."""
    try:
        yield
    except (mltasks.errors.InputError, provision.errors.InputError) as error:
        raise InputError(str(error)) from None
    except (provision.errors.NodeError, monitoring.errors.MonitorError) as error:
        raise RayrigError(str(error)) from None
