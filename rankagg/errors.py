"""The exceptions that rankagg raises."""


class InputError(ValueError):
    """Bad input. The message names the cause and the place; a command prints it and exits with status 2."""


class ConvergenceError(ArithmeticError):
    """A solver stopped short of its tolerance, so there is no answer to return."""
