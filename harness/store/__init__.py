"""The run folder: its log, its checkpoint and its copy of the study."""
