#!/usr/bin/env bats
# The safety rules, on real Slurm.
load lab

@test "a user who fills /dev/shm drains nothing, and the flag names the uid" {
    lab_up plugin 1
    on n1 mount -o remount,size=64m /dev/shm
    user ctl srun fallocate -l 64m /dev/shm/mine
    user ctl srun true
    eventually node_noted n1 Comment "mpivet: /dev/shm is full: uid 4242 holds 100% of it"
    same "$(drained)" ""
}

@test "six nodes failing at once drain no more than the budget, and no job is lost" {
    lab_up plugin 6
    for node in n{1..6}; do break_shm "$node"; done
    job=$(submit -N6 --wrap true)
    eventually job_noted "$job" mpivet
    settled() { [[ $(on ctl sinfo -h -N -O comment:200,reason:200 | grep -c 'mpivet: /dev/shm') == 6 ]]; }
    eventually settled
    (($(drained | wc -w) <= 2))
    # Nodes that only got in each other's way try again at their next gate.
    for node in n{1..6}; do gate "$node"; done
    same "$(drained | wc -w)" 2
    job=$(submit -N1 --wrap true)
    eventually job_is "$job" COMPLETED
    job_noted "$job" "runs there because the node stays in service"
    same "$(drained | wc -w)" 2
}

@test "an admin's drain reason and the site's comments survive" {
    lab_up plugin 2
    on ctl scontrol update nodename=n1 state=drain reason="fan failed"
    on ctl scontrol update nodename=n1,n2 comment="rack 7"
    for node in n1 n2; do
        break_shm $node
        gate $node
        same "$(node_field $node Comment)" "rack 7"
    done
    [[ $(node_field n1 Reason) == "fan failed "* ]]
    node_noted n1 Extra "mpivet: /dev/shm"
    node_noted n2 Reason "mpivet: /dev/shm"
}

@test "a flag left by an earlier daemon is cleared by the next" {
    lab_up plugin 1
    "$cluster" stop n1
    on ctl scontrol update nodename=n1 comment="mpivet: about to drain: old news"
    "$cluster" start n1
    eventually node_unflagged n1
}

@test "only the array task on the broken node is requeued" {
    lab_up plugin 3
    # The last task, which goes to n2, has the id of the array itself.
    break_shm n2
    # shellcheck disable=SC2016
    job=$(submit -a 1-2 -c4 --wrap 'echo $SLURM_ARRAY_TASK_ID >>started; sleep 3')
    for task in 1 2; do eventually job_is "${job}_$task" COMPLETED; done
    same "$(job_field "${job}_1" restartcnt) $(job_field "${job}_2" restartcnt)" "0 1"
    same "$(sort "$LAB_DIR/work/started" | xargs)" "1 2"
}

@test "a heterogeneous job is requeued whole, from its second component's node" {
    lab_up plugin 3
    break_shm n2
    submit -N1 -c4 : -N1 -c4 --wrap 'sleep 100'
    components() { on ctl squeue -h -O 'state:|,restartcnt:|,reason:|,admin_comment:' | sort; }
    requeued() { [[ $(components | grep -c '^PENDING|1|\(None\|BeginTime\)|') == 2 ]]; }
    eventually requeued
    noted() { components | grep 'requeue 1 of 3'; }
    eventually noted
    same "$(drained) $(components | grep -c 'requeue 1 of 3, from n2')" "n2 1"
}

@test "jobs that cannot be requeued run, with a warning" {
    lab_up plugin 2
    break_shm n1
    break_shm n2
    job=$(submit -w n1 --no-requeue --wrap true)
    eventually job_is "$job" COMPLETED
    job_noted "$job" "mpivet: n1: /dev/shm is mounted read-only (shm.read-only); the job runs there"
    run -0 user ctl timeout -k 5 60 srun -w n2 echo ran
    [[ $output == *"mpivet: n2: /dev/shm is mounted read-only"*ran ]]
    same "$(drained)" "n1 n2"
}

@test "a job is requeued three times at most, and keeps its own admin comment" {
    lab_up plugin 1
    break_shm n1
    job=$(submit --hold --wrap true)
    on ctl scontrol update job="$job" admincomment="billed to physics"
    on ctl scontrol release "$job"
    for count in 1 2 3; do
        eventually job_noted "$job" "requeue $count of 3"
        eventually job_is "$job" PENDING
        on ctl scontrol update nodename=n1 state=resume
    done
    eventually job_is "$job" COMPLETED
    [[ $(job_field "$job" admin_comment) == "billed to physics; mpivet: requeue 1"*"requeued it enough" ]]
}

@test "a job cancelled during its prolog stays cancelled" {
    lab_up plugin 1
    break_shm n1
    # The user cancels at the worst moment: after the daemon has seen the job running.
    # shellcheck disable=SC2016
    printf '#!/bin/sh\n[ $1 != requeue ] || { scancel $3; touch /mnt/work/raced; }\nexec /usr/bin/scontrol "$@"\n' \
        >"$LAB_DIR/bin/scontrol"
    chmod 755 "$LAB_DIR/bin/scontrol"
    job=$(submit --wrap true)
    eventually test -e "$LAB_DIR/work/raced"
    eventually job_is "$job" CANCELLED
    sleep 1
    job_is "$job" CANCELLED
}

@test "a stalled controller ends a failing gate at its deadline, with nothing done" {
    LAB_CONFIG='deadline: 4s' lab_up plugin 1
    break_shm n1
    on ctl kill -STOP "$(on ctl pgrep -ox slurmctld)"
    gate n1
    daemon_status
    json '.action | test("^could not update Slurm")'
}

@test "observe mode changes nothing, and status says what it would have done" {
    LAB_CONFIG='mode: observe' lab_up plugin 1
    spy_on_slurm_commands
    break_shm n1
    job=$(submit --wrap true)
    eventually job_is "$job" COMPLETED
    same "$(cat "$LAB_DIR/work/calls.log")" ""
    daemon_status
    json '.mode == "observe" and (.action | test("would drain: /dev/shm"))'
}
