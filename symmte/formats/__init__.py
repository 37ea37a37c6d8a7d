"""File formats. `reading` builds networks, and `writing` saves them."""

from _exact_core import formats

# Each format's code is loaded when a file needs it, so that the commands start quickly.
READERS = {
    "elvira": f"{__name__}.elvira_reader:read_network",
    "json": f"{__name__}.native:read_network",
    **dict.fromkeys(formats.READERS, f"{__name__}.tables:read_network"),
}
READ_FORMATS = tuple(READERS)
WRITTEN_FORMATS = ("elvira", "json", *formats.WRITERS)
