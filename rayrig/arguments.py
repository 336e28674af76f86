"""What the public functions that run trials do with their arguments before they run."""

import collections.abc
import inspect
import logging
from collections.abc import Callable
from datetime import datetime
from functools import wraps
from typing import Any, ParamSpec, TypeVar, get_type_hints

from rayrig.option_types import WrongTypeError, as_type
from rayrig_common.errors import InputError

_log = logging.getLogger(__name__)

P = ParamSpec("P")
T = TypeVar("T")


def with_types(function: Callable[P, T]) -> Callable[P, T]:
    """Refuse an argument that does not fit its type hint."""

    @wraps(function)
    def checked(*args: P.args, **kwargs: P.kwargs) -> T:
        from pandas import DataFrame

        from rayrig.sweeps.progress import Progress

        late = {"DataFrame": DataFrame, "Progress": Progress, "datetime": datetime}
        hints = get_type_hints(function, localns={**vars(collections.abc), **late})
        given = inspect.signature(function).bind(*args, **kwargs).arguments
        call: Callable[..., T] = function
        return call(**{name: _checked(name, value, hints[name]) for name, value in given.items()})

    return checked


def with_options(function: Callable[P, T]) -> Callable[P, T]:
    """As `with_types`, and add the settings file's options to those that are given."""

    @wraps(function)
    def completed(*args: P.args, **given: P.kwargs) -> T:
        from rayrig.sweeps.settings_file import settings_for

        takes = inspect.signature(function).parameters
        if settings := settings_for(function.__name__, given, takes):
            _log.warning("%s", settings)
            given.update(settings.options)
        return function(*args, **given)

    return with_types(completed)


def _checked(name: str, value: object, hint: Any) -> Any:
    if name == "python" and isinstance(value, float):
        value = str(value)  # 3.10 arrives as 3.1, which is refused with advice.
    try:
        value = as_type(value, hint)
    except WrongTypeError as error:
        raise InputError(f"The argument {name} {error}.") from None
    if name == "inventory" and value is not None:
        from provision.inventory import one_list

        return one_list(value)
    return value
