"""The exception raised for invalid user input."""


class UserError(Exception):
    """An error caused by user input.

    Its one-line message names the cause and the location, and every interface shows it unchanged.
    """
