"""Measuring speed: on the user's machine, and side by side with other tools."""
