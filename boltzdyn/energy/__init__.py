"""Units, links, machines and their samplers: what the families share."""
