"""Steering a sweep on real nodes, while the launcher that started it is still attached."""

from tests.steering import edit_and_cancel


def test_a_row_is_added_and_a_trial_cancelled_and_no_other_starts_again(shared_lab, tmp_path):
    shared_lab.boot()
    edit_and_cancel(tmp_path, "-i", shared_lab.inventory)
