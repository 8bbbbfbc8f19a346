"""Errors in a sheet that a user can settle without changing the file."""

from typing import Literal

from assay.core.errors import AssayError


class SheetError(AssayError):
    """`cause` lets the upload page ask for the value of an option, where the command line names the option."""

    def __init__(
        self,
        message: str,
        remedy: str,
        cause: Literal["encoding", "tab", "several_profiles", "missing_columns", "ignored_column"],
        missing: str = "",
    ) -> None:
        super().__init__(message, remedy)
        self.cause = cause
        self.missing = missing  # names the missing columns and their profile
