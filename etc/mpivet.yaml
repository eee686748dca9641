# /etc/mpivet/mpivet.yaml is optional. The values below are the defaults.
# Restart mpivetd after a change.

# observe: decide and report, but change nothing in the scheduler.
mode: enforce

# The longest that a gate holds a job, of which 3 s are kept for acting.
deadline: 10s

# always: every job of more than one CPU waits for fresh proofs.
prove: cached
proof_max_age: 1h
proof_timeout: 20s

# The temporary folder that jobs use.
tmpdir: /tmp

# A smaller /dev/shm is the node's fault.
shm_min_size: 32M

# The RDMA ports that must be up. Without a list, those that this node has been seen to use.
#ports: [mlx5_0:1]

# Variables for every stack, and for the tests of UCX and libfabric.
#env: {UCX_NET_DEVICES: "mlx5_0:1"}

# A list here replaces the search for MPI in the usual places.
#stacks:
#  - name: openmpi5
#    library: /opt/openmpi5/lib/libmpi.so.40
#    env: {OMPI_MCA_pml: ucx}
#    transport: rdma  # what it must use between nodes: auto, rdma, tcp or none
#  - name: intel
#    setup: module load intel-mpi
#    launcher: none   # jobs use srun, so its mpiexec is not tested
#  - name: mpich
#    prefix: /opt/mpich
#    gate: false      # proved in the background; no job waits for it
