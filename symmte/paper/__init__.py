"""The algorithms of Rumí and Salmerón's paper on propagation with MTEs, in the paper's order."""
