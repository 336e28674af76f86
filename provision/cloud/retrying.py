"""Retry a cloud's transient errors, with exponential back-off and jitter as clouds advise."""

from collections.abc import Callable
from typing import TypeVar

from tenacity import (
    RetryCallState,
    Retrying,
    retry_if_exception_type,
    stop_after_delay,
    wait_random_exponential,
)

from provision.cloud.provider import CloudError

T = TypeVar("T")

ANSWER_SECONDS = 60
_RETRY_SECONDS = 120
_SILENT_TRIES = 4  # A wrong address should not take minutes to be told.
_BACK_OFF = wait_random_exponential(multiplier=0.5, max=20)


class TransientError(CloudError):
    """Throttling, a server's fault, or something new that the cloud does not list yet."""

    def __init__(self, message: str, retry_after: float = 0) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class NoAnswerError(TransientError):
    def __init__(self, endpoint: str, cause: Exception) -> None:
        # The cause's own text may quote the request, with a token.
        super().__init__(
            f"{endpoint} does not answer ({type(cause).__name__}). "
            "Check that address, the network and any proxy."
        )


def with_retries(request: Callable[[], T]) -> T:
    retrying = Retrying(
        retry=retry_if_exception_type(TransientError),
        wait=lambda state: max(_BACK_OFF(state), _error(state).retry_after),
        stop=lambda state: stop_after_delay(_RETRY_SECONDS)(state) or _stays_silent(state),
        reraise=True,
    )
    return retrying(request)


def _stays_silent(state: RetryCallState) -> bool:
    return isinstance(_error(state), NoAnswerError) and state.attempt_number >= _SILENT_TRIES


def _error(state: RetryCallState) -> TransientError:
    error = state.outcome and state.outcome.exception()
    assert isinstance(error, TransientError)
    return error
