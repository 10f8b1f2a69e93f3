"""Records of how files were made, and the tools that audit them."""
