"""How the server's refusals reach Python."""

from grpc import StatusCode

from . import v1

_CODES = {code.value[0]: code for code in StatusCode}


class Error(Exception):
    """A call that failed. Its text is the server's message, which names the cause and the fix."""

    def __init__(self, code: StatusCode, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return self.message


def check(outcome: v1.Outcome) -> None:
    if outcome.code:
        raise Error(_CODES.get(outcome.code, StatusCode.UNKNOWN), outcome.message)
