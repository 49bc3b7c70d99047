"""How to get Pango, by the steps in WeasyPrint's installation guide."""

import platform

_GUIDE = "https://doc.courtbouillon.org/weasyprint/stable/first_steps.html"
_WINDOWS = r"""  Install MSYS2 from https://www.msys2.org with its default options, and run in its UCRT64 shell:
    pacman -S mingw-w64-ucrt-x86_64-pango
  If MSYS2 is not in C:\msys64, set WEASYPRINT_DLL_DIRECTORIES to its folder ucrt64\bin."""
_MACOS = """  Install it with Homebrew, unless you have:
    brew install pango
  Then tell Python where it is, in each new terminal or once in ~/.zshrc:
    export DYLD_FALLBACK_LIBRARY_PATH="$(brew --prefix)/lib:$DYLD_FALLBACK_LIBRARY_PATH"
  Python and Homebrew must be built for the same processor. This Python is for {machine}."""
_LINUX = """  Debian, Ubuntu: sudo apt install libpango-1.0-0 libpangoft2-1.0-0 libharfbuzz-subset0
  Fedora: sudo dnf install pango
  Arch: sudo pacman -S pango"""


def missing_pango() -> str:
    steps = {"Windows": _WINDOWS, "Darwin": _MACOS}.get(platform.system(), _LINUX).format(machine=platform.machine())
    return (
        f"The PDF needs the Pango library, which could not be loaded.\n{steps}\n"
        f"  Or use pixi, which brings its own (docs/install.md). More help: {_GUIDE}"
    )
