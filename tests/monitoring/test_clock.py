import time

import pytest

from monitoring.clock import clock_offset, round_skew


class DistantHost:
    """A minute ahead. Its first answer waits for a login, which is all on the way there."""

    def __init__(self):
        self.login_seconds = 1

    def run(self, argv, **_):
        time.sleep(self.login_seconds)
        self.login_seconds = 0
        return f"{time.time() + 60}\n".encode()


def test_slow_login_is_not_taken_for_skew():
    assert clock_offset(DistantHost()) == pytest.approx(60, abs=0.25)


def test_skew_follows_a_clock_that_is_set_but_not_jitter():
    assert [round_skew(measured, 2) for measured in (2.49, 2.51, 1.4, 2.9, -30)] == [
        2,
        2,
        2,
        3,
        -30,
    ]
