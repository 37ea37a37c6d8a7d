"""Readers and writers of discrete Bayesian networks, for both packages."""

# Each format's code is loaded when a file needs it, so that the commands start quickly.
READERS = {
    "bif": "bif.read_bif",
    "xmlbif": "xmlbif.read_xmlbif",
    "net": "hugin.read_net",
    "uai": "uai.read_uai",
    "xdsl": "xdsl.read_xdsl",
    "netica": "netica.read_netica",
}
WRITERS = {
    "bif": "bif.write_bif",
    "xmlbif": "xmlbif.write_xmlbif",
    "net": "hugin.write_net",
    "uai": "uai.write_uai",
    "numbered-uai": "uai.write_numbered_uai",
    "xdsl": "xdsl.write_xdsl",
}
