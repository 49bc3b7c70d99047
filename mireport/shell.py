"""Commands for the user to copy."""

import re
import shlex
import sys


def command_line(*arguments: object) -> str:
    """On Windows, for cmd and PowerShell alike: only double quotes serve both, and PowerShell splits at a comma."""
    words = ["mireport", *map(str, arguments)]
    if sys.platform != "win32":
        return shlex.join(words)
    return " ".join(word if re.fullmatch(r"[\w.:/\\-]+", word) else f'"{word}"' for word in words)
