"""Build .venv from a lock file, or say at once why this Python or this machine cannot have it.

`make` runs this first. It is written for Python 3.6, so that an old one gets an answer too.
"""

import hashlib
import os
import platform
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import time
import venv
from pathlib import Path
from typing import NamedTuple, Optional

ROOT = Path(__file__).resolve().parents[1]
VENV = ROOT / ".venv"
WINDOWS = sys.platform == "win32"
BIN = VENV / ("Scripts" if WINDOWS else "bin")
PYTHON = BIN / ("python.exe" if WINDOWS else "python")
UNFINISHED, LOG = VENV / "unfinished", VENV / "install.log"

# What the locks serve. .ci/resolve-locks holds these tables to the locks.
VERSION = (3, 15)
PLATFORMS = ("Linux x86_64", "Linux aarch64", "macOS arm64", "Windows amd64")
OLDEST_GLIBC, OLDEST_MACOS = (2, 28), (12, 0)
# The only packages that may come as source. This one is plain Python.
PLAIN_SOURCE = "connection-pool"
# These are C, and have no wheels for this Python.
COMPILED = ("immutables", "pykdtree")
SLURM_PLUGIN = "snakemake-executor-plugin-slurm"

ADVICE = "docs/install.md has other ways"


class Machine(NamedTuple):
    system: str
    processor: str
    release: str  # Of glibc or macOS.
    python: tuple
    build: str


def this_machine() -> Machine:
    system = platform.system().replace("Darwin", "macOS")
    processor, release = platform.machine(), ""
    if WINDOWS:  # An x86-64 Python also runs on Arm.
        processor = sysconfig.get_platform().replace("win-", "")
    elif system == "macOS":
        release = subprocess.check_output(["/usr/bin/sw_vers", "-productVersion"]).decode().strip()
    elif platform.libc_ver()[0] == "glibc":
        release = platform.libc_ver()[1]
    build = platform.python_implementation()
    if sysconfig.get_config_var("Py_GIL_DISABLED"):
        build = "free-threaded Python"
    elif sys.maxsize < 2**32:
        build = "32-bit Python"
    return Machine(system, processor, release, sys.version_info[:2], build)


def _dotted(numbers: tuple) -> str:
    return ".".join(map(str, numbers))


def refusal(machine: Machine) -> Optional[str]:
    """Why some locked package has no wheel for this machine, and what to do instead."""
    system, name = machine.system, f"{machine.system} {machine.processor}"
    release = tuple(map(int, f"{machine.release or 0}.0".split(".")[:2]))
    if machine.build != "CPython":
        return f"knnexp's packages have no wheels for {machine.build}. Use the usual 64-bit Python."
    if name == "Windows arm64":
        return "PyArrow has no wheels for Windows on Arm. Use Python's x86-64 build."
    if name not in PLATFORMS:
        return f"knnexp's packages have no wheels for {name}: {ADVICE}."
    if machine.python != VERSION:
        needed = _dotted(VERSION)
        windows = rf"py -{needed} requirements\install.py"
        command = windows if system == "Windows" else f"make PYTHON=python{needed}"
        return f"knnexp needs Python {needed}, not {_dotted(machine.python)}. Try: {command}"
    if system == "Linux" and release < OLDEST_GLIBC:
        found = machine.release or "another C library"
        return f"The wheels need glibc {_dotted(OLDEST_GLIBC)} or newer, not {found}: {ADVICE}."
    if system == "macOS" and release < OLDEST_MACOS:
        return f"The wheels need macOS {OLDEST_MACOS[0]} or newer, not {machine.release}: {ADVICE}."
    return None


def compiled(lock: str) -> list:
    """The packages in the text of a lock that pip has to compile."""
    return [name for name in COMPILED if f"{name}==" in lock]


def _missing_for_compiling() -> Optional[str]:
    if WINDOWS:
        finder = os.path.expandvars(r"%ProgramFiles(x86)%\Microsoft Visual Studio\Installer")
        tools = "Microsoft.VisualStudio.Component.VC.Tools.x86.x64"
        ask = [rf"{finder}\vswhere.exe", "-products", "*", "-requires", tools, "-format", "value"]
        return None if _output(ask) else "Microsoft's C++ Build Tools"
    compiler = shlex.split(os.getenv("CC") or sysconfig.get_config_var("CC"))
    # macOS has a stand-in that only offers to install the real one, so its being there is no proof.
    if not _output([*compiler, "--version"]):
        return f"a C compiler ({compiler[0]})"
    if not Path(sysconfig.get_path("include"), "Python.h").exists():
        return "Python's header files (python3-dev or python3-devel)"
    return None


def _output(command: list) -> bytes:
    """Empty if the command fails, or is not there."""
    try:
        return subprocess.check_output(command, stderr=subprocess.DEVNULL)
    except (OSError, subprocess.CalledProcessError):
        return b""


def _require_possible(lock: str) -> None:
    reason = refusal(this_machine())
    if reason:
        sys.exit(reason)
    names = compiled(lock)
    missing = names and _missing_for_compiling()
    if missing:
        sys.exit(f"{' and '.join(names)} must be compiled, which needs {missing}: {ADVICE}.")


def _can_be_kept() -> bool:
    """Whether .venv is whole, has this Python, and has not been moved."""
    ask = ["-c", "import os, sys; print(ascii(os.path.realpath(sys.base_prefix)), sys.version)"]
    if UNFINISHED.exists() or _output([str(PYTHON), *ask]) != _output([sys.executable, *ask]):
        return False
    settings = "".join(file.read_text(encoding="utf-8") for file in VENV.glob("pyvenv.cfg"))
    commands = [line for line in settings.splitlines() if line.startswith("command")]
    return all(command.endswith(str(VENV.resolve())) for command in commands)


def _prepare_venv() -> None:
    if not _can_be_kept():
        if PYTHON.exists() or PYTHON.is_symlink() or UNFINISHED.exists():
            print(
                "Replacing .venv: it is unfinished, has moved, or has another Python.", flush=True
            )
            shutil.rmtree(VENV)
        VENV.mkdir(exist_ok=True)
        UNFINISHED.touch()  # pip would take a package that was cut short for a whole one.
    if not _output([str(PYTHON), "-m", "pip", "--version"]):
        venv.create(VENV.resolve(), symlinks=not WINDOWS, with_pip=True)


def _show(line: str) -> None:
    """On a terminal, in place of the line before."""
    if sys.stdout.isatty():
        width = shutil.get_terminal_size().columns - 1
        print(line[:width].ljust(width), end="\r", flush=True)


def _pip(*arguments: str) -> None:
    """Its detail goes to the log. Its warnings and errors are shown whole if it fails."""
    command, started = [str(PYTHON), "-m", "pip", *arguments], time.monotonic()
    with LOG.open("wb") as log, tempfile.TemporaryFile() as errors:
        with subprocess.Popen(command, stdout=log, stderr=errors) as pip:
            while pip.poll() is None:
                last = LOG.read_bytes().decode("ascii", "ignore").strip().rpartition("\n")[2]
                _show(f"{time.monotonic() - started:3.0f} s  {last.strip()}")
                time.sleep(0.2)
        _show("")
        if pip.returncode:
            errors.seek(0)
            sys.stderr.buffer.write(errors.read())
            sys.exit("The install failed. Mend the cause above, then give the same command again.")


def _wanted(name: str, has_slurm: bool) -> str:
    """The lock, with all else that an install depends on as comments."""
    lines = (ROOT / "requirements" / f"{name}.txt").read_text(encoding="utf-8").splitlines()
    project = hashlib.sha256((ROOT / "pyproject.toml").read_bytes()).hexdigest()
    head = [f"# {ROOT!a} {project}", f"# {sys.version!a} {os.path.realpath(sys.base_prefix)!a}"]
    kept = [line for line in lines if has_slurm or not line.startswith(SLURM_PLUGIN)]
    return "\n".join([*head, *kept, ""])


def install(name: str) -> None:
    """`name` is run, or else all, which adds to it."""
    # The plugin runs `which` as it loads, and Snakemake loads it for every command.
    lacks_which = not WINDOWS and not shutil.which("which")
    has_slurm = not lacks_which or bool(shutil.which("sbatch"))
    wanted, record = _wanted(name, has_slurm), VENV / f"{name}.installed"
    if record.exists() and record.read_text() == wanted and PYTHON.exists():
        return
    _require_possible(wanted)
    started, names = time.monotonic(), compiled(wanted)
    what = "knnexp and its libraries" if name == "run" else "the linters and the benchmarks' peers"
    print(f"Installing {what} in .venv, on Python {platform.python_version()} ...", flush=True)
    if names:
        print(f"This Python has no wheel of {' or '.join(names)}, so pip compiles it.", flush=True)
    _prepare_venv()
    record.unlink(missing_ok=True)
    request = record.with_suffix(".requested")
    request.write_text(wanted)
    if not has_slurm:
        print(
            "SLURM's plugin is left out: this machine has no `which` and no `sbatch`.", flush=True
        )
        _pip("uninstall", "--yes", SLURM_PLUGIN, f"{SLURM_PLUGIN}-jobstep")
    elif lacks_which:
        shutil.copy(ROOT / "src" / "knnexp" / "cli" / "stand_ins" / "which", BIN)
    wheels = ["--only-binary=:all:", f"--no-binary={','.join([PLAIN_SOURCE, *names])}"]
    project = ["--editable", str(ROOT)] if name == "run" else []
    _pip(
        "install",
        "--progress-bar=off",
        "--no-deps",
        *wheels,
        "--requirement",
        str(request),
        *project,
    )
    UNFINISHED.unlink(missing_ok=True)
    request.replace(record)
    print(f"Installed in {time.monotonic() - started:.0f} s.", flush=True)


if __name__ == "__main__":
    try:
        install(sys.argv[1] if sys.argv[1:] else "run")
    except KeyboardInterrupt:
        _show("")
        sys.exit("The install was stopped. The same command starts it again.")
    except OSError as error:
        sys.exit(f"The install failed: {error}")
