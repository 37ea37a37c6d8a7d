"""What a credal network is made of: potentials, sets of them, rows and nodes."""
