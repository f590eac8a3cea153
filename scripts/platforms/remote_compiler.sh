#!/bin/bash
# Some tests compile small programs as they run, which would take minutes under emulation. In the guest this
# script stands in for each compiler, and has the host cross-compile. A request and its answer are each one line
# on a serial port: an archive of the scratch folders that the command names, and of the folder $job.
# usage: remote_compiler.sh --serve PIPE    on the host
#        COMPILER ARGUMENT...               in the guest
set -euo pipefail
job=/tmp/remote-compiler

send() {
    tar --create --absolute-names --files-from "$job/folders" "$job" | base64 --wrap=0
    echo
}

receive() {
    head --lines=1 | base64 --decode | tar --extract --absolute-names --touch
}

compile() {
    local words compiler
    mapfile -d '' words <"$job/command"
    case ${words[1]} in
        cc | gcc) compiler=(aarch64-linux-gnu-gcc) ;;
        c++ | g++) compiler=(aarch64-linux-gnu-g++) ;;
        clang) compiler=(clang --target=aarch64-linux-gnu) ;;
        clang++) compiler=(clang++ --target=aarch64-linux-gnu) ;;
    esac
    env --chdir="${words[0]}" "${compiler[@]}" -mbranch-protection=standard "${words[@]:2}" \
        -Wl,-rpath-link,/sysroot/usr/lib/aarch64-linux-gnu
}

if [[ ${1:-} == --serve ]]; then
    exec <>"$2.out" 1<>"$2.in"
    while receive; do
        status=0
        compile >"$job/output" 2>&1 </dev/null || status=$?
        echo "$status" >"$job/status"
        send
        rm -rf /tmp/stackprinter-test-* "$job"
    done
else
    exec 3>"$job.lock"
    flock 3
    mkdir -p "$job"
    printf '%s\0' "$PWD" "${0##*/}" "$@" >"$job/command"
    grep --text --only-matching '/tmp/stackprinter-test-......' "$job/command" | sort -u >"$job/folders" || true
    port=(/dev/vport*p1)
    { send >&0 && receive; } <>"${port[0]}"
    echo -n "$(<"$job/output")" >&2
    exit "$(<"$job/status")"
fi
