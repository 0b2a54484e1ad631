"""Neural networks. Keras is imported only where one runs."""

# Cells across the patch that both convolutional networks see.
PATCH = 5
