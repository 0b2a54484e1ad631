"""Studies as batch jobs: sizing, queueing, following and requeueing them."""
