version: 1
cores: 16
memory: 32GiB
jobs: 4
walltime: "02:00:00"
partition: compute
account: heat
