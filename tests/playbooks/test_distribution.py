from hypothesis import given
from hypothesis import strategies as st

from playbooks.controller.distribution import plan_distribution


def steps(wanted, held):
    plan = {}
    while (plan := plan_distribution(wanted, held, plan))["busy"]:
        yield plan


@given(st.lists(st.tuples(st.sampled_from("ab"), st.sampled_from(["", "a", "b"])), max_size=40))
def test_a_build_is_built_once_at_most_and_copied_only_from_nodes_that_have_it(nodes):
    wanted = {f"n{i}": wants for i, (wants, _) in enumerate(nodes)}
    has = {f"n{i}": {holds} for i, (_, holds) in enumerate(nodes)}
    for plan in steps(wanted, {name: list(builds) for name, builds in has.items()}):
        for name, copy in plan["copies"].items():
            alike = [n for n, other in plan["copies"].items() if other["source"] == copy["source"]]
            assert copy["receivers"] == alike
            assert len(alike) <= 3
            assert wanted[name] in has[copy["source"]]
            assert copy["source"] not in [*plan["builders"], *plan["copies"]]
        for name in plan["builders"]:
            assert not any(wanted[name] == wanted[n] and wanted[n] in has[n] for n in has)
        for name in [*plan["builders"], *plan["copies"]]:
            has[name] = {wanted[name]}
    assert all(wanted[name] in has[name] for name in wanted)


def test_sixty_four_nodes_take_three_steps_of_copying():
    names = [f"n{i}" for i in range(64)]
    plans = steps(dict.fromkeys(names, "env"), dict.fromkeys(names, ()))
    assert [len(plan["copies"]) for plan in plans] == [0, 3, 12, 48]


def test_a_failing_build_gets_a_second_node_but_no_third():
    nodes, plan, builders = list("abcd"), {}, []
    for _ in range(3):
        plan = plan_distribution(dict.fromkeys(nodes, "env"), dict.fromkeys(nodes, ()), plan)
        builders += plan["builders"]
        nodes = [node for node in nodes if node not in builders]
    assert (builders, plan["given_up"]) == (["a", "b"], ["c", "d"])


def plans_while_builds_fail(nodes, failures):
    """The builders stay in play, as they do for software that a node can do without."""
    wanted, held = dict.fromkeys(nodes, "monitors"), dict.fromkeys(nodes, ())
    plan, failed = {}, []
    while (plan := plan_distribution(wanted, held, plan, failed))["busy"]:
        failed = plan["builders"] if len(plan["attempts"]) <= failures else []
        yield plan["builders"], list(plan["copies"]), plan["given_up"]


def test_a_node_whose_build_failed_gets_a_copy_of_the_next():
    plans = list(plans_while_builds_fail("abc", failures=1))
    assert plans == [(["a"], [], []), (["b"], [], []), ([], ["a", "c"], [])]


def test_after_two_failures_all_go_without_and_planning_ends():
    plans = list(plans_while_builds_fail("abc", failures=2))
    assert plans == [(["a"], [], []), (["b"], [], []), ([], [], ["a", "b", "c"])]


def test_a_node_that_wants_no_build_is_left_alone():
    (plan,) = steps({"head": "grafana", "worker": ""}, {"head": [], "worker": []})
    assert (plan["builders"], plan["copies"]) == (["head"], {})
