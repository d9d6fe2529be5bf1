"""Reply text to triplet, and a log or a table to the answers table."""
