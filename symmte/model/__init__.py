"""What a network is made of: conditionals, their checks, and evidence."""
