"""Figures and the HTML page, drawn from a saved result alone."""
