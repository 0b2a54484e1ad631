"""What drives surface temperature, and what other land cover would do to it."""
