"""Exact real numbers: how they are kept, evaluated to any precision, and compared."""
