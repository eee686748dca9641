#!/usr/bin/env bats
# The detection matrix. Each fault is put into a healthy cluster, and meets mpivet and then a hello
# world under mpirun, which is judged by its exit status. The rows are those of docs/detection.md.
#
#   tests/run tests/matrix
# shellcheck disable=SC2016,SC2034,SC2154 # scripts are expanded in the job, and variables shared with lab.bash
load ../system/lab
load ../system/job

# healthy STACK [ENV]: four nodes that prove it. They only observe, so that hello world meets the fault.
healthy() {
    LAB_CONFIG='stacks: []' lab_up plugin 4
    stacks "$@"
    echo 'mode: observe' >>"$LAB_DIR/etc/mpivet.yaml"
    restart n{1..4}
    case $1 in
    openmpi4) mpirun=mpirun.openmpi hello=hello-openmpi pmi=pmix ;;
    mpich40) mpirun=mpirun.mpich hello=hello-mpich pmi=pmi2 ;;
    *)
        use "$1"
        mpirun=mpirun hello=./hello
        gcc "$LAB_BUILD/tests/bin/hello-mpich.o" -o "$LAB_DIR/work/hello" "$conda/$1/lib/libmpi.so.12"
        ;;
    esac
}

# withdrawn FAULT: every node's Open MPI is replaced with one that has that bug.
withdrawn() {
    healthy openmpi4 "FAULT: $1, $ucx_forced"
    ln -s "$libdir/libmpi.so.40" "$LAB_DIR/bin/libmpi.so"
    sed -i "s|$libdir/libmpi.so.40|/mnt/bin/libmpi.so, launcher: none|" "$LAB_DIR/etc/mpivet.yaml"
    restart n{1..4}
    ln -sf /mnt/mpivet/bin/faulty-openmpi.so "$LAB_DIR/bin/libmpi.so"
    hello="env LD_PRELOAD=/mnt/bin/libmpi.so FAULT=$1 OMPI_MCA_pml=ucx OMPI_MCA_pml_ucx_tls=any OMPI_MCA_pml_ucx_devices=any $hello"
}

since() { awk -v start="$1" -v end="${2:-$EPOCHREALTIME}" 'BEGIN {printf "%.2f s", end - start}'; }

# row NODES VERDICT: runs hello world on two ranks, or one a node, and prints the row.
row() {
    local ranks=$(($(wc -w <<<"$1") > 2 ? 3 : 2)) result start end code
    batch --mpivet=off -w "${1// /,}" -n $ranks --cpus-per-task=$((${#1} > 2 ? 4 : 1)) -- 'start=$EPOCHREALTIME' \
        "timeout -k 2 10 $mpirun -n $ranks $hello" 'echo "result $? $start $EPOCHREALTIME"' >/dev/null
    read -r _ code start end < <(grep -a '^result ' <<<"$output")
    case $code in
    0) result=missed ;;
    124 | 137) result=hangs ;;
    *) result="fails, $(since "$start" "$end")" ;;
    esac
    echo "| ${BATS_TEST_DESCRIPTION/: / | } | $2 | $result |" >&3
}

# at_gate NODES ID OWNER: a job starts on them, and n2 is to have that finding.
at_gate() {
    local start=$EPOCHREALTIME nodes
    read -ra nodes <<<"$1"
    together "${1// /,}" "${nodes[@]}"
    PATIENCE=45 eventually daemon_reports n2 "$2" ".owner == \"$3\"" || { on n2 mpivet status; false; }
    row "$1" "\`$2\` | $3 | $(since "$start")"
}

# in_job NODES ID [NAME=value...]: a step with those settings is to be told so.
in_job() {
    local start=$EPOCHREALTIME end words
    read -ra words <<<"${launch:--n2 --mpi=$pmi}"
    settings+=("${@:3}")
    end=$(user ctl env "${settings[@]}" timeout -k 2 5 srun --mpivet=warn -K -w "${1// /,}" "${words[@]}" "$hello" 2>&1 |
        { grep -qa "^mpivet: .*($2)" && echo "$EPOCHREALTIME" && cat >/dev/null; })
    row "$1" "\`$2\` | job | $(since "$start" "$end")"
}

@test "F01: Intel MPI cannot load libfabric" {
    healthy impi
    for folder in "$conda/impi/lib" "$libdir"; do on n2 mount --bind /dev/null "$folder/libfabric.so.1"; done
    at_gate n2 mpi.libfabric-load node
}

@test "F02: MPI_Waitall rejects good requests (emulated)" {
    withdrawn waitall
    at_gate n2 mpi.waitall stack
}

@test "F03: a launcher's daemon cannot call back" {
    healthy openmpi4
    on n2 nft 'add table inet f; add chain inet f o { type filter hook output priority 0; }
        add rule inet f o ip daddr != 10.77.0.250 oif != lo tcp dport > 10000 tcp flags syn / syn,ack drop'
    at_gate 'n1 n2' relay.unreachable node
}

@test "F04: UCX 1.8 delivers wrong data (emulated)" {
    withdrawn late-data
    at_gate n2 mpi.wrong-data stack
}

@test "F05: the site forces an osc component" {
    healthy openmpi4
    for node in n{1..4}; do on "$node" sh -c 'echo osc = ucx >/run/mca; mount --bind /run/mca /etc/openmpi/openmpi-mca-params.conf'; done
    at_gate n2 mpi.shared-window stack
}

@test "F06: /dev/shm is full" {
    healthy openmpi4
    on n2 sh -c 'mount -o remount,size=64m /dev/shm; fallocate -l 64m /dev/shm/big'
    at_gate n2 shm.full node
}

@test "F07: /dev/shm is below the site's minimum" {
    healthy mpich40
    echo 'shm_min_size: 1 GiB' >>"$LAB_DIR/etc/mpivet.yaml"
    restart n2
    on n2 mount -o remount,size=64m /dev/shm
    at_gate n2 shm.too-small node
}

@test "F08: /dev/shm is read-only" {
    healthy openmpi4
    break_shm n2
    at_gate n2 shm.read-only node
}

@test "F10: killed jobs' segments fill /dev/shm" {
    healthy openmpi4
    on n2 mount -o remount,size=64m /dev/shm
    for i in {1..4}; do user n2 fallocate -l 16m "/dev/shm/sm_segment.n2.4242.$i.0"; done
    at_gate n2 shm.full job
}

@test "F12: /tmp is full" {
    healthy openmpi4
    on n2 sh -c 'mount -o remount,size=64m /tmp; fallocate -l 64m /tmp/big'
    at_gate n2 shm.tmp-full node
}

@test "F13: /tmp is not writable" {
    healthy openmpi4
    on n2 chmod 755 /tmp
    at_gate n2 shm.tmp-denied node
}

@test "F15: cross-memory attach is denied" {
    healthy mpich5
    hello="deny-cma $hello"
    "$cluster" stop n2
    printf '#!/bin/sh\nexec deny-cma /mnt/mpivet/sbin/mpivetd "$@"\n' | install /dev/stdin "$LAB_DIR/bin/mpivetd"
    start=$EPOCHREALTIME
    "$cluster" start n2
    gate n2
    eventually daemon_reports n2 mpi.transfer '.owner == "node"'
    row n2 "\`mpi.transfer\` | node | $(since "$start")"
}

@test "F17: a job may lock little memory (replayed adapter)" {
    healthy openmpi4
    fake_port n2 mlx5_0 '4: ACTIVE'
    LAB_OPTIONS='--sysfs /run/fake/sys' restart n2
    ulimit -l 64
    in_job 'n1 n2' env.memlock
}

@test "F18: slurmd may open only a few files" {
    healthy openmpi4
    on n2 sh -c 'prlimit --nofile=64:64 -p "$(cat /run/slurmd.pid)"'
    mpirun="prlimit --nofile=20 $mpirun"
    at_gate n2 limits.nofile-low node
}

@test "F19: UCX_TLS names absent transports" {
    healthy mpich40
    in_job 'n1 n2' env.absent UCX_TLS=rc,sm,self
}

@test "F20: UCX_NET_DEVICES names an absent device" {
    healthy mpich40
    in_job 'n1 n2' env.absent UCX_NET_DEVICES=mlx5_0:1
}

@test "F21: FI_PROVIDER names an absent provider" {
    healthy impi
    in_job n2 env.absent FI_PROVIDER=verbs
}

@test "F22: shared memory only, on two nodes" {
    healthy impi
    in_job 'n1 n2' env.one-node-only I_MPI_FABRICS=shm
}

@test "F23: OMPI_MCA_btl_tcp_if_include names an absent interface" {
    healthy openmpi4
    in_job 'n1 n2' env.absent OMPI_MCA_btl_tcp_if_include=ib9
}

@test "F24: the launcher is of another MPI" {
    healthy openmpi4
    mpirun=mpiexec.mpich
    launch="-n1 $mpirun -launcher fork -n 2" in_job n2 env.launcher
}

@test "F25: srun has the wrong PMI type" {
    healthy mpich40
    pmi=pmix mpirun='srun --mpi=pmix'
    in_job n2 env.pmi
}

@test "F26: ranks on one node talk over TCP" {
    healthy openmpi4
    in_job n2 env.no-shm OMPI_MCA_btl=tcp,self
}

@test "F28: two nodes have the same bridge address" {
    healthy openmpi4
    for node in n1 n2; do add_docker $node; done
    at_gate 'n1 n2' relay.duplicate-address node
}

@test "F29: a node resolves the launching node to the loopback" {
    LAB_NAMES='NodeName=n[1-4] NodeAddr=10.77.0.[1-4]' healthy mpich43
    sed 's/.* n1$/127.0.1.1 n1/' "$LAB_DIR/etc/hosts" >"$LAB_DIR/etc/wrong"
    on n2 mount --bind /mnt/etc/wrong /etc/hosts
    at_gate 'n1 n2' relay.name node
}

@test "F30: a firewall passes only some ports" {
    healthy openmpi4
    firewall n2 'iif != lo tcp dport != {6817, 6818, 6841} tcp flags syn / syn,ack reject with tcp reset'
    at_gate 'n1 n2' relay.unreachable node
}

@test "F31: one pair of three nodes is cut" {
    healthy openmpi4
    firewall n2 ip saddr '{10.77.0.3, 10.78.0.3}' drop
    at_gate 'n1 n2 n3' relay.unreachable link
}

@test "F32: a switch port drops large packets" {
    healthy openmpi4
    for node in n1 n2; do on $node ip link set ib0 mtu 9000 gso_max_segs 1; done
    "$cluster" hub ip link set ib-n1 mtu 9000
    at_gate 'n1 n2' relay.mtu link
}

@test "F33: the launcher's daemon cannot start" {
    healthy openmpi4
    on n2 mount --bind /dev/null /usr/bin/orted
    at_gate 'n1 n2' mpi.launcher node
}

@test "F34: one node chooses another PML" {
    healthy openmpi4
    on n2 sh -c 'printf "%s\n" "pml = ucx" "pml_ucx_tls = any" "pml_ucx_devices = any" >/run/mca
        mount --bind /run/mca /etc/openmpi/openmpi-mca-params.conf'
    at_gate 'n1 n2' relay.pair-failed node
}

@test "F35: one node has another release of MPI" {
    healthy mpich43
    on n2 mount --bind "$conda/mpich5" "$conda/mpich43"
    at_gate 'n1 n2' relay.version-differs node
}

@test "F37: Debian's Open MPI has no windows between nodes" {
    healthy openmpi4
    together 'n[1-2]' n1 n2
    daemon_status n2
    json '.status == "pass"'
    row 'n1 n2' 'missed | | '
}

@test "F38: MPI_Finalize hangs (emulated)" {
    withdrawn finalize-hang
    at_gate n2 mpi.finalize stack
}
