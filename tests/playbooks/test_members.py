import pytest

from playbooks.controller.members import cluster_nodes, head_node


@pytest.mark.parametrize(
    ("groups", "nodes", "head"),
    [
        ({"all": ["bastion", "a", "b"]}, ["a", "b"], "a"),
        ({"all": ["g", "a", "b"], "jump_hosts": ["g"], "master": ["b"]}, ["a", "b"], "b"),
        ({"all": ["gateway", "head"], "workers": ["gateway"]}, ["gateway", "head"], "head"),
    ],
)
def test_plain_ansible_leaves_out_jump_hosts_and_finds_the_head(groups, nodes, head):
    assert (cluster_nodes(groups), head_node(groups, marked=[])) == (nodes, head)
