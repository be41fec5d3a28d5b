"""The failures that oddwire explains in one message, without a traceback."""


class OddwireError(Exception):
    """A fault that stops the command. The message gives the cause and the remedy."""

    exit_code = 1


class InputError(OddwireError, ValueError):
    """The user's file, flag, setting or credentials are wrong."""

    exit_code = 2
