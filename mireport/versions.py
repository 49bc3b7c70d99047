"""What made a result. Stored work is reused only under the same versions."""

import hashlib
import platform
from functools import cache
from importlib.metadata import version
from pathlib import Path


@cache
def versions() -> dict[str, str]:
    """An install from git can change without a new version number, so the source's hash counts too."""
    digest = hashlib.sha256()
    for path in sorted(Path(__file__).parent.rglob("*.py")):
        digest.update(path.read_bytes())
    found = {name: version(name) for name in ("mireport", "numpy", "scipy")} | {"python": platform.python_version()}
    return found | {"source": digest.hexdigest()[:12]}
