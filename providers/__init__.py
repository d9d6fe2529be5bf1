"""Wire formats, the catalog of vendors and models, prices, and the embedded local model."""
