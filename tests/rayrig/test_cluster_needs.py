"""What a sweep waits for when it brings its cluster up."""

import pytest

from mltasks.engine.job import Job, Rules
from mltasks.plan import Needs, Plan, Requirements, Source, Trainer, Trial
from rayrig.cluster_needs import needs_of

OWN = Requirements("requirements.txt", None, "digest")


def waits_for(requirements=OWN, kind="function", needs=None, nodes=None, stays_attached=True):
    trials = [Trial("a", 2, {}), Trial("b", 3, {}, needs=needs or Needs())]
    plan = Plan(Source("grid.csv", None, 1), Trainer(kind), trials, requirements=requirements)
    found = needs_of(Job("id", 0, plan, Rules(nodes=nodes)), stays_attached=stays_attached)
    return {part for part in ("libraries", "workers") if getattr(found, part)}


@pytest.mark.parametrize(
    ("sweep", "parts"),
    [
        ({}, set()),
        ({"requirements": None}, {"libraries", "workers"}),
        ({"kind": "builtin"}, {"libraries", "workers"}),
        ({"needs": Needs(gpus=1)}, {"workers"}),
        ({"needs": Needs(node="node1")}, {"workers"}),
        ({"nodes": 2}, {"workers"}),
        ({"stays_attached": False}, {"workers"}),
    ],
)
def test_a_sweep_waits_only_for_what_its_trials_need(sweep, parts):
    assert waits_for(**sweep) == parts
