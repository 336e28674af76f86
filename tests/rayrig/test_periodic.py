"""Chores that repeat in the background."""

import threading

from rayrig.periodic import every


def test_a_chore_waits_for_its_turn_unless_it_is_wanted_at_once():
    later, now = threading.Event(), threading.Event()
    with every(3600, later.set), every(3600, now.set, at_once=True):
        assert now.wait(60)
    assert not later.is_set()


def test_a_failed_preparation_does_not_end_the_chore():
    prepared, done = threading.Event(), threading.Event()

    def prepare():
        prepared.set()
        raise ImportError

    with every(0, done.set, prepare=prepare):
        assert done.wait(60)
    assert prepared.is_set()
