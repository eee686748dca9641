#!/usr/bin/env bats
# What `make install` gives, and what the manual promises.
load lab

@test "the installed tree has the documented layout, and valid units" {
    root=$BATS_TEST_TMPDIR/root
    make -s -C "$LAB_BUILD" install DESTDIR="$root"
    cd "$root/usr/local"
    ls bin/mpivet sbin/mpivetd lib/slurm/spank_mpivet.so libexec/mpivet/slurm-{prolog,epilog,health}
    sed -i "s|^ExecStart=|&$root|" lib/systemd/system/mpivetd.service
    run -0 systemd-analyze verify lib/systemd/system/mpivetd.{service,socket}
    [[ $output != *mpivetd* ]]
}

@test "the plugin and the hooks need libc alone, and the plugin shows only its entry points" {
    cd "$LAB_BUILD"
    for file in lib/slurm/spank_mpivet.so libexec/mpivet/slurm-*; do
        same "$(objdump -p "$file" | awk '$1 == "NEEDED" && $2 !~ /^ld-/ {print $2}')" libc.so.6
    done
    run ! grep -vE ' (plugin_|spank_plugin_|slurm_spank_)' <(nm -D --defined-only lib/slurm/spank_mpivet.so)
}

@test "the manual lists exactly the findings that the code has" {
    cd "$BATS_TEST_DIRNAME/../.."
    id='[a-z]+\.[a-z0-9-]+'
    # shellcheck disable=SC2016
    diff <(find checks cli daemon -name '*.c' ! -name blame.c -exec cat {} + | tr -d '\n' |
        grep -oE "\"$id\", *STATUS_" | cut -d'"' -f2 | sort -u) \
        <(grep -E '^\| `' docs/findings.md | cut -d'|' -f2 | grep -oE "$id" | sort -u)
}

@test "the quickstart's cluster tour shows the drain and the finished job" {
    run -0 "$BATS_TEST_DIRNAME/../lab/demo" "$LAB_BUILD"
    [[ $output =~ n2\ +drain.*mounted\ read-only.*COMPLETED.*"rank 1 of 2" ]]
}
