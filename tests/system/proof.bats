#!/usr/bin/env bats
# The MPI proof, on real libraries with faults added.
load lab

setup() { lab_up bare 1; }

@test "the probe's constants are those of the real mpi.h" {
    on n1 abi-check-openmpi
    on n1 abi-check-mpich
}

@test "a stack can be named by prefix, and gets its own environment" {
    on n1 sh -c "mkdir -p /run/site/lib && ln -s $libdir/libmpi.so.40 /run/site/lib"
    configure 'stacks:' '- {name: good, prefix: /run/site}' \
        '- {name: bad, prefix: /run/site, env: {OMPI_MCA_pml: yalla}}'
    check --only mpi
    finding mpi.proved '.stack == "good" and .library == "/run/site/lib/libmpi.so.40"'
    finding mpi.init '.stack == "bad" and .status == "fail" and any(.output[]; test("yalla"))'
}

@test "a library that is absent, empty, cut short or not MPI fails to load" {
    on n1 sh -c ": >/run/empty.so; head -c 100000 $libdir/libmpi.so.40 >/run/short.so"
    configure 'stacks:' '- {name: absent, prefix: /none}' '- {name: empty, library: /run/empty.so}' \
        '- {name: short, library: /run/short.so}' "- {name: other, library: $libdir/libm.so.6}"
    check --only mpi
    json '[.findings[] | select(.id == "mpi.load" and .phases.init == "skip")] | length == 4'
    finding mpi.load '.stack == "absent" and (.observed | test("No such file"))'
    finding mpi.load '.stack == "other" and (.observed | test("no MPI_Init"))'
}

@test "ranks that each think they are alone fail" {
    for mpi in openmpi mpich; do
        configure "$(faulty $mpi singleton)"
        check --only mpi
        finding mpi.world-size '.observed | test("of 2 thinks it is rank . of 1")'
    done
}

@test "one flipped bit in a megabyte is caught" {
    for mpi in openmpi mpich; do
        configure "$(faulty $mpi bit-flip)"
        check --only mpi
        finding mpi.wrong-data '.phases.transfer == "fail" and (.observed | test(" 1 of 262144 "))'
    done
}

@test "a wrong sum, a failing scatter and a lost put each fail their own phase" {
    for mpi in openmpi mpich; do
        configure "$(faulty $mpi bad-sum)"
        check --only mpi
        finding mpi.wrong-data '.phases.collective == "fail" and (.observed | test("MPI_Allreduce"))'
        configure "$(faulty $mpi no-scatter)"
        check --only mpi
        finding mpi.collective '.phases.waitall == "pass" and .workaround == {} and .owner == "unknown"'
        configure "$(faulty $mpi lost-put)"
        check --only mpi
        finding mpi.wrong-data '.phases."one-sided" == "fail"'
    done
}

@test "a rank that exits 0 without a result is no pass" {
    configure "$(faulty mpich silent-exit)"
    check --only mpi
    finding mpi.init '.observed == "rank 1 exited with status 0"'
}

@test "alarming words on stderr fail nothing" {
    configure "$(faulty mpich noisy)"
    check
    same "$status" 0
}

@test "a failure must repeat to count" {
    on n1 sh -c 'mkdir -m 777 /run/once && touch /run/once/f'
    configure "$(faulty mpich none 'FAIL_ONCE_FILE: /run/once/f')"
    check --only mpi
    finding mpi.intermittent '.status == "warn" and (.observed | test("signal 6"))'
}

@test "a hang in MPI_Finalize only warns" {
    configure "$(faulty openmpi finalize-hang)"
    check --only mpi
    finding mpi.finalize '.status == "warn" and .owner == "stack" and .phases."one-sided" == "pass"'
    is_clean
}

@test "a probe that crashes leaves no process, file or segment" {
    for mpi in openmpi mpich; do
        configure "$(faulty $mpi crash)"
        check --only mpi
        finding mpi.init '.observed | test("rank 1 died of signal 11")'
        is_clean
    done
}

@test "a probe that hangs is unknown, and leaves no process, file or segment" {
    for mpi in openmpi mpich; do
        configure 'proof_timeout: 3s' "$(faulty $mpi hang)"
        check --only mpi
        same "$status" 3
        finding mpi.timeout '.owner == "unknown" and .phases.init == "unknown"'
        is_clean
    done
}

@test "killing the command or the launcher mid-proof leaves nothing, and spares others' files" {
    configure "$(faulty openmpi hang)"
    for victim in mpivet launch; do
        on n1 setsid -f mpivet check -c /mnt/etc/mpivet.yaml 3>&- >/dev/null 2>&1
        eventually on n1 sh -c 'ls /dev/shm/vader_segment* /dev/shm/faulty*'
        on n1 setpriv --reuid nobody touch /dev/shm/bystander
        on n1 kill -KILL "$(on n1 pgrep -x $victim)"
        [[ $victim == mpivet ]] || on n1 kill -KILL "$(on n1 pgrep -x mpivet)"
        eventually on n1 sh -c '! pgrep -x supervise'
        on n1 rm /dev/shm/bystander
        is_clean
    done
}
