"""Question tables: users' files, recipes and the built-in banks."""
