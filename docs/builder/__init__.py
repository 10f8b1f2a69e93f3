"""What builds the manual's site, and checks its pages."""
