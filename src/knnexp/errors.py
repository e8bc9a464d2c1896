"""The error that users see as a plain message, with no traceback."""


class KnnexpError(ValueError):
    """Bad input or a failed check. The message names the cause and the way out."""
