"""File formats. `reading` builds networks, and `writing` saves them."""

from _exact_core import formats

CREMA_FORMATS = ("v-credal", "h-credal")
# Each format's code is loaded when a file needs it, so that the commands start quickly.
READERS = {
    "json": f"{__name__}.native:read_network",
    **dict.fromkeys(CREMA_FORMATS, f"{__name__}.crema:read_network"),
    **dict.fromkeys(formats.READERS, f"{__name__}.tables:read_network"),
}
READ_FORMATS = tuple(READERS)
WRITTEN_FORMATS = ("json", *CREMA_FORMATS, *formats.WRITERS)
