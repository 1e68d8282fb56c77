"""What the names in the records mean to an analyst. A name that is not here is shown as it is."""

SIGNALS = {
    "odd_links": "Many calm hosts made links that their kind does not make. Think of a worm, a botnet or a lost "
    "firewall rule, or else of a software rollout.",
    "fan": "One host has far more new peers than usual. Think of a scan, lateral movement or a flood from many "
    "sources, or else of a new management tool.",
    "burst": "One host sent far more than it ever does. Think of a flood, password guessing or a bulk transfer, or "
    "else of a backup.",
    "rare_source": "A host that is seldom seen opened many flows. Think of an outside attacker or a rogue device, or "
    "else of a new machine.",
    "curvature": "The shape of the whole network changed: groups of hosts are arranged in another way. Think of "
    "failed segmentation, or else of a migration.",
    "drift": "Traffic between groups of hosts left its usual rates. Think of a changed route or firewall rule.",
    "edge_density": "The share of host pairs that talk changed. Check whether an exporter was added or removed.",
    "triangle_density": "The number of triples of hosts that all talk to each other changed. Think of peer-to-peer "
    "traffic.",
}

FEED = {
    "gap": "Gap",
    "partial": "Thin feed",
    "resumed": "Recovered",
    "stall": "Stalled",
    "stall_over": "Recovered",
    "lost": "Records lost",
    "unreadable": "Unreadable records",
    "overflow": "Too many links",
}
