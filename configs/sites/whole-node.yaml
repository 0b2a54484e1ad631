# A site that hands out whole nodes and refuses requests for memory, as Stampede2 did.
cores: 68               # of one node, without its hyperthreads
memory: 96GiB           # of one node; it sets the number of workers, but is not asked for
memory_request: none
exclusive: true
walltime: "01:00:00"
partition: normal
account: my-project

# Such sites allow few jobs for each user, so all the nodes come in one.
# For a single node, leave out both lines.
mode: allocation
jobs: 2

interface: ib0
# driver_interface: ib1   # for `run --site`, if the login node names that network otherwise
modules: [python3]
scratch: /tmp
