"""A synthetic city of any size, written in the formats that real inputs have."""
