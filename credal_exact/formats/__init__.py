"""File formats. `reading` builds networks, and `writing` saves them."""
