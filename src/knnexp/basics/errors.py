"""The error that users see as a plain message, with no traceback."""


class KnnexpError(ValueError):
    """Bad input or a failed check. The message names the cause and the way out."""


class InCell(KnnexpError):
    """An error whose message already says at which cell it happened."""


def cause_of(error: BaseException) -> str:
    return str(error) if isinstance(error, KnnexpError) else f"{type(error).__name__}: {error}"
