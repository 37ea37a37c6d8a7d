"""File formats. `reading` builds networks, and `writing` saves them."""

from _exact_core.formats import READERS, WRITERS

READ_FORMATS = ("elvira", "json", *READERS)
WRITTEN_FORMATS = ("elvira", "json", *WRITERS)
