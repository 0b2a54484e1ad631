"""Argument parsing and printing. Libraries are imported by the command that needs them."""
