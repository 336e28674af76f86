import pytest

from provision.inventory import read_inventory
from rayrig_common.errors import InputError
from tests.command_line import rayrig_json

EC2 = "provider: ec2\nregion: eu-west-1\nimage: ami-1\nsize: c7i.large\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("provider: aws\n", 'line 1: provider is "aws". Did you mean ec2?'),
        ("provider: ec2\ncount: 2\nimage: ami-1\n", "ec2 needs region and size"),
        (EC2, "needs `count` machines, or `max` workers"),
        (EC2 + "count: 2.5\n", 'line 5: count is "2.5". Write a whole number of 1 or more'),
        (EC2 + "count: 2\nmax: 3\n", "Keep one way of counting"),
        (EC2 + "min: 3\nmax: 2\n", "more than max"),
        (EC2 + "count: 4000\n", "1000 is the most"),
        (EC2 + "max_workers: 3\n", "line 5: max_workers means nothing for ec2. Did you mean max?"),
        (EC2 + "count: 2\nspot: maybe\n", "line 6: spot must be true or false"),
        (EC2 + "count: 2\nssh_from: home\n", "Write an IPv4 range"),
        (EC2 + "count: 2\nname: ../x\n", "letters, digits and dashes"),
        (EC2 + "count: 2\nsecret_key: hunter2\n", "line 6: secret_key means nothing"),
        ("provider: openstack\nspot: true\n", "spot means nothing for openstack"),
        (
            "provider: openstack\nreservation: my-lease\n",
            'line 2: reservation is "my-lease". Write',
        ),
        ("provider: openstack\nscheduler_hints: {}\n", "Did you mean reservation?"),
        (EC2 + "count: 2\ndisk: 60GB\n", "in GB and without the unit"),
        (EC2 + "count: 2\nrayrig_cuda: true\n", "Indent it below `vars:`"),
    ],
)
def test_a_wrong_file_is_refused_with_place_and_fix(write, text, message):
    path = write("cloud.yml", text)
    with pytest.raises(InputError) as refusal:
        read_inventory(path)
    assert str(refusal.value).startswith(str(path))
    assert message in str(refusal.value)
    assert "hunter2" not in str(refusal.value)


def test_nodes_shows_the_machines_that_there_may_be_without_asking_the_cloud(write):
    nodes = rayrig_json("nodes", "-i", write("cloud.yml", EC2 + "max: 1\n"))["nodes"]
    assert [(node["name"], node["role"], node["host"]) for node in nodes] == [
        ("node0", "head", None),
        ("node1", "worker", None),
    ]
