"""`knnexp init`."""

import shlex
from argparse import Namespace
from pathlib import Path

from knnexp.basics.errors import KnnexpError
from knnexp.basics.files import HOME


def main(options: Namespace, _others: list[str]) -> int:
    try:
        with Path(options.file).open("xb") as file:
            file.write((HOME / "config" / "starter.yaml").read_bytes())
    except FileExistsError:
        raise KnnexpError(
            f"{options.file} exists and is left as it is. Name another file."
        ) from None
    print(f"Wrote {options.file}. Edit it, then: knnexp run {shlex.quote(options.file)}")
    return 0
