"""Read the command line. Nothing heavy is imported until a command needs it."""

import argparse
import io
import shlex
import sys
from importlib import import_module
from pathlib import Path
from typing import NoReturn
lazy from importlib.metadata import version

from knnexp.basics.errors import KnnexpError
from knnexp.basics.files import HOME, STARTER
from knnexp.basics.spelling import nearest
from knnexp.cli.flags import flags_of

PASSED_ON = "Other arguments go to Snakemake, such as -n, --config style=slides or --profile slurm."


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"Error: {message}. See {self.prog} --help.\n")


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object) -> None:
        print(f"knnexp {version('knnexp')}")
        parser.exit()


def _cores(text: str) -> str:
    if text != "all" and not (text.isdecimal() and int(text) > 0):
        raise argparse.ArgumentTypeError(f"expected a number of at least 1, or all, not {text!r}")
    return text


def _list(text: str) -> list[str]:
    return [part.strip() for part in text.split(",")]


def _several(text: str) -> str | list[str]:
    """One value stays a single value, because a list would make the option an axis."""
    return _list(text) if "," in text else text


def _parser() -> tuple[_Parser, dict[str, _Parser]]:
    """The main parser, and each command's own by its name."""
    parser = _Parser(
        prog="knnexp",
        description="Experiments on k-nearest neighbours and the curse of dimensionality.",
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)

    def command(name: str, summary: str, usage: str | None = None) -> argparse.ArgumentParser:
        runs_workflow = name in ("run", "data")
        sub = commands.add_parser(
            name,
            help=summary,
            description=f"{summary[0].upper()}{summary[1:]}.",
            usage=usage,
            epilog=PASSED_ON if runs_workflow else None,
            allow_abbrev=False,
        )
        if name != "init":
            sub.add_argument(
                "-c", "--cores", metavar="N", type=_cores, help="CPUs to use (default: all)"
            )
        return sub

    command(
        "run",
        "make the lectures, or just the studies in CONFIG, in ./results",
        "knnexp run [CONFIG.yaml] [TARGET ...] [--cores N] [...]",
    )

    init = command("init", "write a commented starter config")
    init.add_argument("file", nargs="?", default=STARTER, help="default: %(default)s")

    data = command("data", "find out whether the curse hits your data")
    option = data.add_argument
    option("data", metavar="FILE", help="a text table, a workbook, ARFF, libsvm, Parquet or NumPy")
    option(
        "--label",
        metavar="COLUMN",
        help="the column to predict, by name or by number from 1 (without it: only the geometry)",
    )
    option("--labels", metavar="FILE", help="labels in a .npy or text file, one for each row")
    option("--group", metavar="COLUMN", help="keep rows with one value on one side of each split")
    option("--time", metavar="COLUMN", help="train on earlier rows, and score later ones")
    option(
        "--independent",
        action="store_const",
        const=True,
        help="the rows are independent draws, so look for no groups or order",
    )
    option("--name", metavar="NAME", help="the name of the results (default: the file's)")
    option("--test", metavar="FILE", help="score on this file, in place of cross-validation")
    option("--folds", metavar="N", type=_several, help="folds of the cross-validation (default: 5)")
    option("--test-points", metavar="N", type=_several, help="the most rows that are scored")
    option("--seed", metavar="0..4", type=_list, help="one for each repeat of the splits")
    option("--K", metavar="1,5,9", type=_list, help="numbers of neighbours (default: auto)")
    option("--d", metavar="2,10,all", type=_list, help="principal components (default: auto)")
    option("--n", metavar="100,all", type=_list, help="training rows (default: auto)")
    option(
        "--metric",
        metavar="M",
        type=_several,
        help="euclidean (default), manhattan, chebyshev, cosine, or lP such as l0.5",
    )
    option(
        "--estimator",
        metavar="E",
        type=_several,
        help="knn (default), least_squares, an import path, or FILE.py:FUNCTION",
    )
    option("--compare-to", metavar="E", help="the estimator from which differences are taken")
    option("--title", metavar="TEXT", help="of the figure (default: the file's name)")
    option("--fan-out", metavar="seed,d", type=_list, help="the axes that are split into jobs")
    option(
        "--scale",
        metavar="none|standard",
        type=_several,
        help="default: standard for tables, none for arrays",
    )
    option("--task", metavar="classification|regression", help="default: as the labels suggest")
    option("--ignore", metavar="COLUMN", nargs="+", action="extend", help="columns to leave out")
    option("--features", metavar="COLUMN", nargs="+", action="extend", help="the columns to use")
    option("--inputs", metavar="FILE", nargs="+", action="extend", help="further files it uses")
    option("--gaps", metavar="CODES", type=_list, help="numbers that stand for a gap, or none")
    option("--decimal", metavar=".|,", help="the decimal mark, where a file leaves it in doubt")

    verify = command("verify", "rerun a manifest in a scratch folder and say what matches")
    verify.add_argument("manifest", metavar="MANIFEST", help="such as results/manifest.json")
    verify.add_argument(
        "-n", "--dry-run", action="store_true", help="only name the code that it would run"
    )
    return parser, commands.choices


def spare_odd_characters() -> None:
    """Print characters such as η or ± as escapes where the terminal or the file lacks them."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def _write_starter(file: str) -> None:
    """`knnexp init`."""
    try:
        with Path(file).open("xb") as new:
            new.write((HOME / "config" / "starter.yaml").read_bytes())
    except FileExistsError:
        raise KnnexpError(f"{file} exists and is left as it is. Name another file.") from None
    print(f"Wrote {file}. Edit it, then: knnexp run {shlex.quote(file)}")


def main() -> None:
    spare_odd_characters()
    parser, commands = _parser()
    word = "".join(sys.argv[1:2])
    if word not in commands and (near := nearest(word, commands)):
        parser.error(f"there is no command {word}, but there is {near}")
    options, others = parser.parse_known_args()
    options.flags = flags_of(commands[options.command])
    if others and options.command not in ("run", "data"):
        near = nearest(others[0].partition("=")[0], options.flags)
        commands[options.command].error(
            f"it does not take {others[0]}" + (f", but it takes {near}" if near else "")
        )
    try:
        if options.command == "init":
            _write_starter(options.file)
        else:
            sys.exit(import_module(f"knnexp.cli.{options.command}").main(options, others))
    except BrokenPipeError:
        sys.exit(1)
    except (KnnexpError, OSError) as error:
        sys.exit(f"Error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
