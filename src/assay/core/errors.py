"""The errors that end a command before there is anything to decide. Each has its own exit code."""


class AssayError(Exception):
    """Bad usage or input. `message` says what and where; `remedy` says what to do."""

    exit_code = 2

    def __init__(self, message: str, remedy: str = "") -> None:
        super().__init__(message)
        self.message = message
        self.remedy = remedy


class RefusedError(AssayError):
    """A well-formed request that the rules do not allow."""

    exit_code = 1


class NoResultError(AssayError):
    """A tool that the request depends on gave no usable result."""

    exit_code = 3


class StorageError(AssayError):
    """Assay could not read or write its own state."""

    exit_code = 4
