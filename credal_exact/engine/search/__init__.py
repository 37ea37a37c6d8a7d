"""Branch and bound.

`stages` lays the sets out along a line, in the `ordering` that keeps its tables small. `tree`
explores `branches` of it. A branch is closed by the bound in `relaxation` and narrowed by `fixing`,
while `members` finds good members. `margins` says how far floats may be trusted.
"""
