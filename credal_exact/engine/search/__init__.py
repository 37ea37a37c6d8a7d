"""Branch and bound.

`lines` lays the sets out as `stages`, in an `ordering` that keeps their tables small. `tree`
explores `branches`, and `goals` judges them: the bound in `relaxation` closes a branch, `fixing`
narrows it, and `members` finds good members in it. A hard tree gives way to a `sieve`, which has
the tighter bound in `pairs` and `shares`. `margins` says how far floats may be trusted.
"""
