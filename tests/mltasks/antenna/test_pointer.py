from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mltasks.antenna.networks import build_network
from mltasks.antenna.pointer.counts import EventCounter
from mltasks.antenna.pointer.history import HOUR, PhoneHistory
from mltasks.antenna.settings import Settings
from tests.mltasks.antenna.training import commuters, dataset_of, examples_of, inputs_of

pytestmark = pytest.mark.tensorflow

small = st.integers(0, 3)


def encode(dataset, last_row, **changes):
    return examples_of(
        dataset, Settings(**{"model": "pointer", "n_steps": 2} | changes), [last_row]
    )


@given(st.lists(st.tuples(small, small), max_size=20), small, st.integers(0, 25))
def test_tally_agrees_with_counting_by_hand(events, situation, turn):
    situations, outcomes = np.array(events, dtype=np.int64).reshape(-1, 2).T
    counter = EventCounter(situations, outcomes, np.arange(len(events)))
    newest_first = [outcome for was, outcome in events[: turn + 1] if was == situation][::-1]
    question = np.array([situation]), np.array([turn])
    candidates = [-1, 0, 1, 2, 3, 4]

    evidence = counter.evidence(*question, np.array([candidates]))
    assert evidence.totals.tolist() == [len(newest_first)]
    assert evidence.counts[0].tolist() == [newest_first.count(cell) for cell in candidates]
    ages = [newest_first.index(cell) + 1 if cell in newest_first else 0 for cell in candidates]
    assert evidence.ages[0].tolist() == ages
    assert counter.latest(*question, 3)[0].tolist() == [*newest_first, -1, -1, -1][:3]


@given(st.lists(st.tuples(small, small, st.integers(0, 9)), max_size=40))
def test_running_sums_agree_with_adding_by_hand(events):
    situations, outcomes, values = np.array(events, dtype=np.int64).reshape(-1, 3).T
    turns = np.arange(len(events))
    sums = EventCounter(situations, outcomes, turns).running_sums(values, fading=turns / 4)
    expected = [
        sum(
            value * np.exp((then - now) / 4)
            for then, (*kind, value) in enumerate(events[: now + 1])
            if kind == list(events[now][:2])
        )
        for now in turns
    ]
    assert sums.tolist() == pytest.approx(expected)


def test_candidates_are_the_present_cell_the_users_past_and_where_others_went():
    dataset = dataset_of([1, 7, 8, 9, 2, 3, 2, 1, 7], users=[0] * 4 + [1] * 5, times=range(9))
    examples = encode(dataset, 7)
    first, *others = examples.candidates[0][examples.candidates[0] >= 0].tolist()
    assert (first, sorted(others)) == (1, [2, 3, 7, 8])
    assert examples.candidates[0, examples.labels[0]] == 7


def test_the_time_of_day_is_that_of_the_phones_own_clock():
    def inputs(dataset):
        return [array.tolist() for array in inputs_of(encode(dataset, 200)).values()]

    at_home = commuters()
    in_utc = replace(at_home, times=at_home.times - 9 * HOUR)
    in_tokyo = replace(in_utc, offsets=np.full(len(at_home), 9 * HOUR))
    assert inputs(in_tokyo) == inputs(at_home) != inputs(in_utc)


def test_order_and_gaps_ignore_a_clock_that_goes_back():
    steady = dataset_of([0, 1, 2, 3], times=np.arange(4) * HOUR // 3)
    turned_back = replace(steady, offsets=np.array([HOUR, HOUR, 0, 0]))
    assert PhoneHistory(turned_back, np.ones(4, dtype=bool)).turns.tolist() == [0, 1, 2, 3]
    of_window = [
        inputs_of(encode(dataset, 3, n_steps=3))["window"].tolist()
        for dataset in (steady, turned_back)
    ]
    assert of_window[0] == of_window[1]


@pytest.mark.parametrize(
    "change",
    [{"n_steps": 3}, {"units": 8}, {"layers": 2}, {"hidden": 8}, {"dropout": 0.5}],
    ids=str,
)
def test_each_column_of_the_network_changes_the_pointer_model(change):
    def scores(**changes):
        examples = encode(dataset_of([0, 1, 2, 0, 1]), 3, **changes)
        settings = Settings(**{"model": "pointer", "n_steps": 2} | changes)
        return build_network(settings, examples)(
            examples.inputs(np.arange(1)), training=True
        ).numpy()

    assert (scores() == scores()).all()
    assert (scores(**change) != scores()).any()


def test_pointer_refuses_the_columns_that_it_has_no_use_for():
    settings = Settings(
        model="pointer", word2vec=True, embed_dim=8, activation="tanh", loss="kl_divergence"
    )
    assert dict(settings.conflicts()).keys() == {"word2vec", "embed_dim", "activation", "loss"}
    at_defaults = Settings(model="pointer").conflicts(filled=["embed_dim", "activation"])
    assert dict(at_defaults).keys() == {"embed_dim"}
