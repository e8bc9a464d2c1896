"""The error that users see as a plain message, with no traceback."""


class KnnexpError(ValueError):
    """Bad input or a failed check. The message names the cause and the way out."""


def cause_of(error: BaseException) -> str:
    return str(error) if isinstance(error, KnnexpError) else f"{type(error).__name__}: {error}"
