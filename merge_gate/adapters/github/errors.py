"""A failed API call. Importing this does not import PyGithub."""

from merge_gate.model.errors import Code, GateError


class GitHubError(GateError):
    def __init__(self, status: int, message: str, suggestion: str, code: Code = Code.GITHUB_API_ERROR) -> None:
        """`status` is 0 when no answer came."""
        self.status = status
        self.is_transient = status == 0 or status >= 500
        self.is_rate_limit = code is Code.RATE_LIMIT_EXCEEDED
        super().__init__(code, message, suggestion, recoverable=self.is_transient or self.is_rate_limit)
