# The scenarios of rdma.bats, run in one boot of the guest. Each leaves NAME.json in /out.
# shellcheck shell=bash
set -eu
cp -r /out/build /run/mpivet
PATH=/run/mpivet/bin:$PATH
libdir=/usr/lib/x86_64-linux-gnu

# Soft-RoCE needs these two; real adapters do not.
export UCX_UD_VERBS_ETH_DGID_CHECK=n FI_UNIVERSE_SIZE=4
configure() {
    printf '%s\n' "proof_timeout: ${TIMEOUT:-150s}" \
        'env: {UCX_UD_VERBS_ETH_DGID_CHECK: n, FI_UNIVERSE_SIZE: 4}' 'stacks:' "$@" >/run/mpivet.yaml
}

# check NAME [OPTION...]
check() {
    mpivet check --json -c /run/mpivet.yaml "${@:2}" >"$1.json" || :
    echo "$1 done at $SECONDS s"
}

# Plain MPI between "nodes", as a user, leaving its exit status in NAME.plain.
plain() {
    local status=0
    (cd /tmp && UCX_TLS=^sm MPIR_CVAR_NOLOCAL=1 setpriv --reuid 4242 --regid 4242 --clear-groups \
        timeout 100 mpiexec.mpich -n 2 hello-mpich) || status=$?
    echo $status >"$1.plain"
}

packets() { cat /sys/class/infiniband/rxe0/ports/1/hw_counters/sent_pkts; }

mpich="- {name: mpich, library: $libdir/libmpich.so.12, launcher: none}"
configure "$mpich"
before=$(packets)
check mpi-only --only mpi
echo $(($(packets) - before)) >mpi-only.packets
check healthy --only fabric,limits

configure "- {name: openmpi, library: $libdir/libmpi.so.40, launcher: none}"
check openmpi --only mpi

configure "$mpich"
ip link set cable down
check down
plain down
ip link set cable up
sleep 2

chmod 600 /dev/infiniband/uverbs0
check denied
plain denied
chmod 666 /dev/infiniband/uverbs0

TIMEOUT=30s configure "$mpich"
(ulimit -l 64 && check memlock --only limits,mpi)
find /dev/shm /tmp -mindepth 1 >litter
