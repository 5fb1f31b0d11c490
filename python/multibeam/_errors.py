"""What is raised, and what is warned of. A file that cannot be read or written raises Python's own `OSError`."""


class Error(Exception):
    """A call has failed."""


class InputError(Error, ValueError):
    """An argument is wrong, or a file is damaged."""


class DeviceError(Error):
    """There is no such OpenCL device, or it has failed."""


class SearchWarning(UserWarning):
    """Something had to be assumed, repaired or left out."""
