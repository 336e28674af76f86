import io

import pytest

from mltasks.planning.versions.digests import digest_of, is_env_file


def digest(name, text):
    return digest_of(name, io.BytesIO(text.encode()))


@pytest.mark.parametrize(
    ("name", "one", "other"),
    [
        ("a.py", "x = f(1, 'a')", '"""Doc."""\n# Why.\nx = f(\n    1,\n    "a",  # So.\n)\r\n'),
        ("a.py", "def f():\n    pass", 'def f():\n    """Does nothing."""'),
        ("a.yaml", "a: 1\nb: |\n  x\n", "# Why.\na: 1  # So.\n\nb: |\n  x\n# End.\n"),
        ("a.toml", "a = 1", "# Why.\na = 1"),
        ("requirements-dev.txt", "numpy==2", "# Why.\nnumpy==2  # So.\n"),
        ("a.sh", 'x "$1" \\\n  y\nz', '# It\'s so.\nx "$1" \\\n  y\n\n  # Why.\nz'),
        ("run", "#!/bin/sh\nx", "#!/bin/sh\n# Why.\nx"),
    ],
)
def test_comments_and_layout_do_not_count(name, one, other):
    assert digest(name, one) == digest(name, other)


@pytest.mark.parametrize(
    ("name", "text", "one", "other"),
    [
        ("a.py", "x = @", "1", "1.0"),
        ("a.py", "x = @", "1", "True"),
        ("a.py", "x = @", "1", "'0x1'"),
        ("a.py", "x = @", "None", "'None'"),
        ("a.py", "x = f'{y@}'", "!r", ":.2f"),
        ("a.py", "x = y[@]", "1:", ":1"),
        ("a.py", "x = '''\n# @\n'''", "a", "b"),
        ("a.py", "if x:\n    y()\n@z()", "", "    "),
        ("a.py", '"""--lr=<x>  [default: @]"""\nimport docopt', "1", "2"),
        ("a.py", "# /// script\n# dependencies = ['@']\n# ///\n", "a", "b"),
        ("a.py", "print 'not Python 3'  # @", "a", "b"),
        ("a.yaml", "a: |\n  # @\n", "a", "b"),
        ("a.yaml", "a: @", "1", "'1'"),
        ("a.yaml", "@\na: 1", "# @package _global_", ""),
        ("a.toml", 'a = """\n# @\n"""', "a", "b"),
        ("a.sh", "cat <<END\n# @\nEND", "a", "b"),
        ("a.sh", "echo 'one\n# @\n'", "a", "b"),
        ("a.sh", "x \\\n@y", "", "# Ends the command.\n"),
        ("a.sh", "#!/bin/sh@\nx", "", " -e"),
        ("a.csv", "# @\n1", "a", "b"),
        pytest.param("a.bin", "x" * 2**21 + "@", "a", "b", id="large"),
        (".env", "RATE=@", "1", "2"),
    ],
)
def test_what_a_program_may_act_on_counts(name, text, one, other):
    assert digest(name, text.replace("@", one)) != digest(name, text.replace("@", other))


def test_a_digest_is_the_same_in_every_version_of_python_and_of_rayrig():
    source = "class A(B):\n    def f(self, *, x=1):\n        return f'a{x:>{w}}' 'é', {**y}, u'z'\n"
    assert digest("a.py", source) == "zwi2tnipjlls"


def test_files_of_secrets_are_told_from_their_examples():
    names = [".env", "a/.env.local", "prod.env", ".env.example", "env.py", ".environment"]
    assert list(filter(is_env_file, names)) == names[:3]
