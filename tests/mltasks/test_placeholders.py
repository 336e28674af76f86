import subprocess

import pytest

from mltasks.placeholders import script_command

AWKWARD = 'it\'s  a "name"; $(echo no) `echo no` * \\'


def output_of(script, **values):
    return subprocess.check_output(script_command(script, values), text=True).removesuffix("\n")


@pytest.mark.parametrize(
    "script",
    [
        "printf %s {file}",
        'printf %s "{file}"',
        "printf %s '{file}'",
        'printf %s "$(printf %s {file})"',
        "# Don't mind this.\nprintf %s {file}",
        "true \\' \"'\" 'a\\'; printf %s {file}",
        "show() { printf %s {file}; }; (show other)",
    ],
)
@pytest.mark.parametrize("value", ["plain/name.txt", AWKWARD, ""])
def test_value_arrives_whole_wherever_it_is_quoted(script, value):
    assert output_of(script, file=value) == value


def test_other_braces_are_the_scripts_own():
    script = "out=1; echo ${out} {{out}} '{\"a\": {\"b\": {n}}}' | awk '{print}'"
    assert output_of(script, out="there", n=2) == '1 {out} {"a": {"b": 2}}'


@pytest.mark.parametrize("script", ["false | cat", "false\ntrue"])
def test_any_failing_command_fails_the_script(script):
    with pytest.raises(subprocess.CalledProcessError):
        output_of(script)
