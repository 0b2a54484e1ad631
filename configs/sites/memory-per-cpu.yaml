# A site that wants --mem-per-cpu. This asks for 4 GiB for each of 8 CPUs, in one job.
cores: 8
memory: 32GiB           # still for the whole job
memory_request: cpu
walltime: "04:00:00"
partition: standard
account: my-project
# qos: normal

# Any other options of sbatch.
directives:
  - --mail-type=FAIL

# GPUs on each node, as a number or like a100:1. Only the networks use one.
# gpus: 1

# When many cities go as one array, run at most so many at once.
array_limit: 10
