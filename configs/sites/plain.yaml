# A cluster that shares its nodes between jobs. Only `cores` and `memory` are required.
cores: 16               # for each job
memory: 32GiB           # for each job; 2 GiB a core is enough
walltime: "02:00:00"    # a study that needs longer is requeued and resumes
partition: compute
# account: my-project

# Up to four worker jobs, as the work needs them. Without `jobs`, the study is one job on one node.
jobs: 4

# The network between the nodes. `ip address` on a node lists the names.
# interface: ib0

# What each job does first. Its Python is the one that you submit with, unless you name another.
# modules: [python/3.11]
# prologue:
#   - source ~/uhiscale/.venv/bin/activate
# python: python

# A disk on each node, for temporary files.
# scratch: /tmp/$SLURM_JOB_ID
