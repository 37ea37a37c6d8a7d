"""File formats. `reading` builds networks, and `writing` saves them."""

from _exact_core.formats import READERS, WRITERS

CREMA_FORMATS = ("v-credal", "h-credal")
READ_FORMATS = ("json", *CREMA_FORMATS, *READERS)
WRITTEN_FORMATS = ("json", *CREMA_FORMATS, *WRITERS)
