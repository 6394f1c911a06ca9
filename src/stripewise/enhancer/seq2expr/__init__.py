"""GEMSTAT's command line and files, over the same models."""
