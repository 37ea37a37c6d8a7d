"""The names that options take. They stand apart so that `--help` imports nothing else."""

METRICS = (
    "max_error",
    "relative_error",
    "total_variation",
    "kl",
    "ks",
    "divergence",
    "moment_error",
)
CLAIMS = ("exact", "inner", "outer", "factor")

# The corners in which engines break. Generated cases reach each unless told to avoid it.
CORNERS = (
    "zeros",
    "near-deterministic",
    "underflow",
    "impossible",
    "unequal-states",
    "loops",
    "disconnected",
    "on-cut",
    "negative-coefficients",
    "extensive",
)
# These lie outside what most engines claim, so they must be asked for.
EXTRAS = ("observed-target", "powers", "parent-terms", "sloped", "deterministic")
