# shellcheck shell=bash
# Sweeps of faults. A job is a command line in which the word `faulty` stands before the program
# under test. Each run must give the whole result, or fail with one line that names the cause.
#
# With EVERY_FAULT=1 each allocation fails in turn, those of the fabric's devices too, and then
# with all after it. Otherwise one fails for each call stack, and the devices are spared.
# shellcheck source=../lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"

UNDER=$BUILD_DIR/tests/faults/under
EVERY_FAULT=${EVERY_FAULT:-}
export STARVE_MARK=$SCRATCH/starved
[[ $EVERY_FAULT ]] || export STARVE_SPARE=libmadfabric

NO_MEMORY='[Oo]ut of memory|Cannot allocate memory|Resource temporarily unavailable|out of resources'
NO_DESCRIPTORS='Too many open files'

fault=(nothing 0)
complaints=0

complain() {
    local place=
    [[ ! -L $STARVE_MARK ]] || place=" at$(readlink "$STARVE_MARK")"
    echo "FAIL: '$job' under ${fault[*]}: $*$place" >&2
    ((++complaints))
}

conclude() {
    ((complaints == 0)) || fail "$complaints runs went wrong"
}

# For a job that is a function: runs the program under test, with its stderr in $said.
faulty() {
    "${host[@]}" "$UNDER" "${fault[@]}" "$@"
}

# A test may redefine this, to complain of what a run has left.
tidy_up() {
    :
}

# try JOB...: sets status, result and said. Messages take a pipe, which has no limit on its size.
try() {
    status=0
    said=$("$@" 2>&1 >result) || status=$?
    result=$(<result)
    # libibumad's own line, which nothing switches off.
    [[ $said != ibwarn:*$'\n'* ]] || said=${said#*$'\n'}
    tidy_up
}

# judge CAUSE: the last try against the sound one.
judge() {
    if ((status == 0)); then
        [[ $result == "$whole" ]] || complain "success with a wrong result: ${result:0:200}"
        [[ $said == "$usual" ]] || complain "success, but it said: $said"
    elif ((status > 128 && status != 255)); then
        complain "signal $((status - 128)): $said"
    elif [[ $said == *$'\n'* || ! $said =~ $1 ]]; then
        complain "status $status, and it said: $said"
    fi
}

# start_sweep JOB...
start_sweep() {
    job=$*
    fault=(nothing 0)
    try "$@"
    ((status == 0)) || fail "'$job' fails without a fault: $said"
    whole=$result usual=$said
}

# sweep_allocations KIND JOB...
sweep_allocations() {
    local number failures=0
    for ((number = 1; ; number++)); do
        fault=("$1" "$number")
        try "${@:2}"
        judge "$NO_MEMORY"
        [[ -L $STARVE_MARK ]] || break
        ((status == 0 || ++failures))
        rm "$STARVE_MARK"
    done
    echo "$job: $1: $failures of $number runs failed"
    ((number > 1)) || complain "no allocation failed"
}

sweep_memory() {
    if [[ $EVERY_FAULT ]]; then
        sweep_allocations allocation "$@"
        # A device without memory loses packets, which ends in a timeout like any loss.
        STARVE_SPARE=libmadfabric sweep_allocations allocations "$@"
    else
        sweep_allocations place "$@"
    fi
}

# The dynamic loader needs 4. It goes on past the first success, which may have done without something.
sweep_descriptors() {
    local number successes=0
    for ((number = 4; successes < 3; number++)); do
        fault=(descriptors "$number")
        try "$@"
        judge "$NO_DESCRIPTORS"
        successes=$((status ? 0 : successes + 1))
        ((number < 100)) || fail "'$job' needs over $number descriptors: $said"
    done
}

# expect_failure CAUSE JOB...
expect_failure() {
    try "${@:2}"
    ((status)) || complain "success"
    ((status == 0)) || judge "$1"
}

sweep_output() {
    fault=(full 0)
    expect_failure 'No space left' "$@"
    fault=(pipe 1)
    expect_failure 'Broken pipe' "$@"
    fault=(pipe 0)
    try "$@"
    ((status == 128 + 13)) || expect_failure 'Broken pipe' "$@"
    fault=(file-size "${#whole}")
    expect_failure 'File too large' "$@"
    [[ ! -s result ]] || complain "half of the output is left"
}

# sweep JOB...: through all faults.
sweep() {
    start_sweep "$@"
    sweep_memory "$@"
    sweep_descriptors "$@"
    [[ -z $whole ]] || sweep_output "$@"
}

host=()
# from HOST: where later jobs run.
from() {
    host=(madfabric run --host "$1" --)
}
