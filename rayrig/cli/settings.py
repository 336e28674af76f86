"""Gives a command the options of the settings file, where the command line has none."""

from typing import Any

from typer.core import TyperCommand

from rayrig.cli import output


class WithSettings(TyperCommand):
    def invoke(self, ctx: Any) -> Any:
        from rayrig.sweeps.settings_file import settings_for

        given = {
            name: value
            for name, value in ctx.params.items()
            if ctx.get_parameter_source(name).name != "DEFAULT"
        }
        if not ctx.params["no_settings"] and (
            settings := settings_for(str(self.name), given, ctx.params)
        ):
            output.stderr.print(str(settings), soft_wrap=True)
            repeatable = {option.name for option in self.params if option.multiple}
            for name, value in settings.options.items():
                ctx.params[name] = _as_list(value) if name in repeatable else value
        return super().invoke(ctx)


def _as_list(value: object) -> list[Any]:
    if isinstance(value, dict):
        return [f"{name}={each}" for name, each in value.items()]
    return value if isinstance(value, list) else [value]
