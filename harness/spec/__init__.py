"""A TOML spec, checked and resolved into a study before any call is made."""
