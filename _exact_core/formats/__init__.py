"""Readers and writers of discrete Bayesian networks, for both packages."""

# Each format's code is loaded when a file needs it, so that the commands start quickly.
READERS = {
    "bif": f"{__name__}.bif:read_bif",
    "xmlbif": f"{__name__}.xmlbif:read_xmlbif",
    "net": f"{__name__}.hugin:read_net",
    "uai": f"{__name__}.uai:read_uai",
    "xdsl": f"{__name__}.xdsl:read_xdsl",
    "netica": f"{__name__}.netica:read_netica",
}
WRITERS = {
    "bif": f"{__name__}.bif:write_bif",
    "xmlbif": f"{__name__}.xmlbif:write_xmlbif",
    "net": f"{__name__}.hugin:write_net",
    "uai": f"{__name__}.uai:write_uai",
    "numbered-uai": f"{__name__}.uai:write_numbered_uai",
    "xdsl": f"{__name__}.xdsl:write_xdsl",
}
EVIDENCE_READER = f"{__name__}.discrete:parse_discrete_evidence"
