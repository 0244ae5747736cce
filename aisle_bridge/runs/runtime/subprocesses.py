"""Calls one of this package's functions in a new Python process."""

import sys
from collections.abc import Callable


def python_call(function: Callable[..., None], *arguments: object) -> list[str]:
    """The command, which passes the arguments as strings, and this process's module search path.

    `multiprocessing` would run the program's main script again, and with it any unguarded call that led here.
    """
    end, name = len(arguments) + 1, function.__name__
    code = f"import sys; sys.path[:] = sys.argv[{end}:]\n"
    code += f"from {function.__module__} import {name}; {name}(*sys.argv[1:{end}])"
    return [sys.executable, "-c", code, *map(str, arguments), *sys.path]
