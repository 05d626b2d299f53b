"""The failures a user can act on. Each carries its remedy and its exit code; the CLI prints them."""


class LeakmatrixError(Exception):
    """Something kept leakmatrix from measuring."""

    exit_code = 3

    def __init__(self, message: str, remedy: str = "") -> None:
        super().__init__(message, remedy)
        self.message = message
        self.remedy = remedy

    def __str__(self) -> str:
        return f"{self.message.rstrip('.')}. {self.remedy}" if self.remedy else self.message


class UsageError(LeakmatrixError):
    """The command line or the matrix file is wrong."""

    exit_code = 2


class TransientError(LeakmatrixError):
    """A fault that may be gone on the next try, such as a cut download."""

    pauses_s = (1, 4)
    """The wait before each further try."""


class NotApplicableError(LeakmatrixError):
    """The job cannot apply on this host; its result is `skipped`."""
