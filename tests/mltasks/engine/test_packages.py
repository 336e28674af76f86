from mltasks.engine.packages import package_notice
from mltasks.record import Machine


def machine(name="node0", **packages):
    return Machine(name, cpus=1, gpus=0, memory=0, slots=1, packages=packages)


def test_changed_added_and_removed_packages_are_named():
    notice = package_notice(machine(b="1", torch="2.1"), [machine("other", a="1", torch="2.0")])
    assert "last time: torch 2.0 to 2.1, a 1 to none, b none to 1." in notice


def test_a_node_is_compared_with_itself_where_it_can_be():
    earlier = [machine(torch="2.0"), machine("gpu", torch="2.0", cuda="13")]
    assert package_notice(machine(torch="2.0"), earlier) is None


def test_a_launch_that_recorded_no_packages_gives_no_notice():
    assert package_notice(machine(torch="2.0"), [machine()]) is None
