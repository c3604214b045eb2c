class InputError(Exception):
    """Something the user gave is wrong. The message names the file, the place and the mend."""
