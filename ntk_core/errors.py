"""What a user can mend."""


class InputError(ValueError):
    """Bad input. The message gives the problem, then the remedy."""


class InputWarning(UserWarning):
    """Input that was used, but that may mislead."""
