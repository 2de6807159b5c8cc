"""What this package raises. The layers above report it as their own error."""


class LexiconError(Exception):
    """Word knowledge that is damaged or missing. The message is one line that names the cause."""
