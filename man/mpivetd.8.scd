mpivetd(8)

# NAME

mpivetd - check MPI on this node before every job

# SYNOPSIS

*mpivetd* [*-c* _file_] [*--node* _name_] [*--socket* _path_] [*--state* _folder_]

# DESCRIPTION

It keeps a proof that each MPI stack works, and answers the scheduler's prolog
with it. It drains or flags its own node by the policy in *mpivet.yaml*(5), and
requeues the job. If it is down, jobs run unchecked.

It stays in the foreground, and logs each change of state to stderr. It runs as
root, and starts MPI only as the account _mpivet_, or else _nobody_. Other
nodes, and *mpivet status --all*, reach it on TCP port 6841 with MUNGE.

SIGHUP reloads the config. A bad one leaves the old in force.

# OPTIONS

*-c*, *--config* _file_
	Instead of _/etc/mpivet/mpivet.yaml_.

*--node* _name_
	The scheduler's name for this node.

*--socket* _path_
	Instead of _/run/mpivet/socket_.

*--state* _folder_
	Instead of _/var/lib/mpivet_, which holds the history and what the node has
	shown that it can do.

# FILES

_/etc/default/mpivetd_ sets PATH and the scheduler's variables for the service.

# SEE ALSO

*mpivet*(1), *mpivet.yaml*(5), *spank_mpivet*(8)
