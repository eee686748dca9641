#!/usr/bin/env bats
# Proven workarounds in real jobs: when they are applied, and when they are only advised.
# shellcheck disable=SC2016 # scripts are expanded in the job
load lab
load job

ranks_right() { same "$(grep -c 'of [2-9]: right' <<<"$output") $(grep -c WRONG <<<"$output")" "$1 0"; }
has_cure() { daemon_reports "$1" "$2" '.workaround != {}'; }

# An Open MPI in /mnt/work/bad that has F04's bug. It reaches the real one by its path.
install_f04() {
    mkdir "$LAB_DIR/work/bad"
    gcc -shared -x c /dev/null -Wl,-soname,"$libdir/libmpi.so.40" -o "$BATS_TEST_TMPDIR/real.so"
    # shellcheck disable=SC2046
    gcc -shared -fPIC -D_GNU_SOURCE $(mpicc.openmpi -showme:compile) "$BATS_TEST_DIRNAME/../fixtures/faulty.c" \
        -Wl,--no-as-needed "$BATS_TEST_TMPDIR/real.so" -o "$LAB_DIR/work/bad/libmpi.so.40"
    settings=(LD_LIBRARY_PATH=/mnt/work/bad FAULT=late-data OMPI_MCA_pml=ucx OMPI_MCA_pml_ucx_tls=any OMPI_MCA_pml_ucx_devices=any)
    configure "stacks: [{name: bad, library: /mnt/work/bad/libmpi.so.40, transport: none, ${1:-}
        env: {FAULT: late-data, $ucx_forced}}]"
}

@test "F01: a one-node Intel MPI job is given shared memory and told why; a two-node job never is" {
    LAB_CONFIG=$one_stack lab_up plugin 2
    use impi
    stacks impi
    restart n1 n2
    for node in n1 n2; do
        for folder in "$conda/impi/lib" "$libdir"; do on $node mount --bind /dev/null "$folder/libfabric.so.1"; done
    done
    cure='set I_MPI_FABRICS=shm, which a proof showed to cure this: impi: MPI_Init fails because libfabric does not load*'
    # The very first job: its own gate finds the fault.
    batch -w n1 -n2 -- "mpirun -n 2 $ring" "sbatch -N2 -o child.out --wrap 'srun sh -c \"echo [\\\$I_MPI_FABRICS]\"'"
    told "$cure"
    ranks_right 2
    eventually grep -c . "$LAB_DIR/work/child.out"
    eventually has_ended 2
    same "$(grep -v mpivet: "$LAB_DIR/work/child.out")" $'[]\n[]'
    batch --mpivet=off -w n1 -n2 -- "mpirun -n 2 $ring"
    told
    ranks_right 0
    step -w n1 -n2 --mpi=pmi2 "$ring"
    told "$cure"
    ranks_right 2
    echo "export ${settings[*]}" >"$LAB_DIR/work/intel.sh"
    with PATH=/usr/bin:/bin LD_LIBRARY_PATH= -- batch -w n1 -n2 -- '. ./intel.sh' "mpirun -n 2 $ring"
    told "$cure"
    ranks_right 2
    batch -N2 -n4 -- "srun -N1 -n2 --mpi=pmi2 sh -c 'echo [\$I_MPI_FABRICS]; $ring'" 'echo "[$I_MPI_FABRICS]"'
    told "this job's MPI fails its test on n1: impi: *(mpi.libfabric-load). Tell your administrator*"
    [[ $output == *'[]'* && $output != *'[shm]'* ]]
    with I_MPI_FABRICS=ofi -- step -w n1 -n2 --mpi=pmi2 sh -c "echo [\$I_MPI_FABRICS]; $ring"
    told "this job's MPI fails*It passed with: export I_MPI_FABRICS=shm"
    [[ $output == *'[ofi]'* ]]
    settings=()
    step -w n1 -n2 --mpi=pmix sh -c 'echo "[$I_MPI_FABRICS]"; ring-openmpi'
    told
    [[ $output == *'[]'* ]]
    same "$(drained)" ""
}

@test "F04: jobs get right answers, from one place that reaches every rank" {
    LAB_CONFIG=$one_stack lab_up plugin 2
    install_f04
    restart n1 n2
    eventually has_cure n1 mpi.wrong-data
    cure='set UCX_RNDV_SCHEME=get_zcopy, which a proof showed to cure this: bad: MPI delivers wrong data*'
    step --mpivet=off -n2 --mpi=pmix ring-openmpi
    [[ $output == *WRONG* ]]
    step -n2 --mpi=pmix ring-openmpi
    told "$cure"
    ranks_right 2
    show='sh -c "echo [\$UCX_RNDV_SCHEME]; exec ring-openmpi"'
    for launcher in 'srun --mpi=pmix' mpirun.openmpi; do
        batch -N2 -n4 -- "$launcher $show"
        told "$cure"
        same "$(grep -cF '[get_zcopy]' <<<"$output")" 4
    done
    # From a login node nobody can decide for all, and a script's own value stands.
    step -N2 --mpi=pmix ring-openmpi
    told "this job's MPI fails*It passed with: export UCX_RNDV_SCHEME=get_zcopy"
    batch -n2 -- 'test -n "$HOME" && export UCX_RNDV_SCHEME=auto' "mpirun.openmpi $show"
    told "this job's MPI fails*"
    [[ $output == *'[auto]'* ]]
    batch -n2 -- "mpirun.openmpi $show" 'LD_LIBRARY_PATH= mpirun.openmpi ring-openmpi'
    [[ $output != *'[get_zcopy]'* ]]
    with UCX_RNDV_SCHEME=get_zcopy -- step -n2 --mpi=pmix ring-openmpi
    told
}

@test "a stack is known by its setup command; advise and observe change no job" {
    LAB_CONFIG=$one_stack lab_up plugin 1
    install_f04 'workarounds: advise,'
    restart n1
    step -n2 --mpi=pmix ring-openmpi
    eventually has_cure n1 mpi.wrong-data
    step -n2 --mpi=pmix ring-openmpi
    told "this job's MPI fails*It passed with: export UCX_RNDV_SCHEME=get_zcopy"
    [[ $output == *WRONG* ]]

    echo "export ${settings[*]}" >"$LAB_DIR/work/bad.sh"
    settings=()
    configure 'stacks: [{name: bad, setup: . /mnt/work/bad.sh, transport: none}]'
    restart n1
    batch -n2 -- 'source /mnt/work/bad.sh' 'mpirun.openmpi ring-openmpi'
    told 'set UCX_RNDV_SCHEME=get_zcopy*'
    ranks_right 2

    echo 'mode: observe' >>"$LAB_DIR/etc/mpivet.yaml"
    restart n1
    eventually has_cure n1 mpi.wrong-data
    batch -n2 -- 'source /mnt/work/bad.sh' 'mpirun.openmpi ring-openmpi' 'OMPI_MCA_pml=yalla srun --mpi=pmix ring-openmpi'
    told
    [[ $output == *WRONG* ]]
}
