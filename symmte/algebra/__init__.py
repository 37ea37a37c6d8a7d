"""Regions, leaves and mixed trees, written once for any type of coefficient."""
