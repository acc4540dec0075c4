"""Failures that are the user's to fix, each shown as one message."""


class InputError(ValueError):
    """Bad input or settings. The message names the cause and what to change."""


class QualityError(RuntimeError):
    """The quality gate stopped the run before anything was published."""
