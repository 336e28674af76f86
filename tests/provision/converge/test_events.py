from pathlib import Path

from provision.converge.events import EventReader
from provision.converge.outcome import Change, Outcome, silent
from provision.node import Inventory, Login, Node


def outcome_of(event, **result):
    outcome = Outcome(("a",))
    inventory = Inventory(Path("nodes"), (Node("a", "head", Login("a.example")),))
    data = {"host": "a", "task": "Step", "task_action": "ansible.builtin.command", "res": result}
    EventReader(inventory, outcome, silent).read({"event": event, "event_data": data})
    return outcome


def test_a_failed_command_is_reported_in_its_own_words():
    outcome = outcome_of("runner_on_failed", msg="non-zero return code", stderr="Port 1 is in use.")
    assert outcome.failures == {"a": 'a, at "Step": Port 1 is in use.'}


def test_a_loops_change_names_only_the_items_that_changed():
    items = [{"changed": True, "dest": "/x"}, {"changed": False, "dest": "/y"}]
    outcome = outcome_of("runner_on_ok", changed=True, results=items)
    assert outcome.changes == [Change("a", "Step", ("/x",))]
