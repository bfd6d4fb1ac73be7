# shellcheck shell=bash
# Starting, awaiting and stopping processes. Beside pid/NAME.pid, each has run/NAME.id, which
# proves that the pid is still ours, and run/NAME.sum, a digest of what it was started with.

READY_SECONDS=60
STOP_SECONDS=$((${DRAIN_SECONDS:-45} + 15))

# Callers stop before what they call.
STOP_ORDER=("nginx" "user-verifier gateway" "token-broker report-api job-worker"
    "idp redis postgres")

# The processes that this command has started.
STARTED=()

pid_of() {
    cut -d' ' -f1 "$STACK_DIR/run/$1.id"
}

log_of() {
    echo "$STACK_DIR/log/${1%-[1-9]}.log"
}

is_running() {
    local recorded
    { read -r recorded <"$STACK_DIR/run/$1.id"; } 2>/dev/null &&
        identify "${recorded%% *}" && [[ $IDENTITY == "$recorded" ]]
}

# Every process that was started here and not stopped, whatever the settings were then.
known_processes() {
    find "$STACK_DIR/run" -name '*.id' -printf '%f\n' | sed 's/\.id$//'
}

# within SECONDS COMMAND...: waits until the command succeeds.
within() {
    local deadline=$((SECONDS + $1))
    shift
    until "$@"; do
        ((SECONDS <= deadline)) || return 1
        sleep 0.02
    done
}

has_ended() {
    ! is_running "$1"
}

# Prints the exit status of a process that has ended.
exit_status() {
    local record
    # The supervisor writes the record only when the last of the process's threads is gone.
    flock --wait 30 "$STACK_DIR/run/$1.lock" true || true
    record=$(grep -s "^$1 $(pid_of "$1") " "$STACK_DIR/exits") || record=unknown
    echo "${record##* }"
}

# complain NAME WHAT: says what went wrong, with the end of the log.
complain() {
    echo "stack: $1 $2. The end of $(log_of "$1"):"
    tail -n 20 "$(log_of "$1")" | sed 's/^/    /'
} >&2

# Looks for a listener on a loopback or wildcard address, as the kernel spells them.
port_is_free() {
    local pattern
    printf -v pattern ' (0+|[0F]*0100007F|0+01000000):%04X 0+:0000 0A ' "$1"
    ! grep -Eqs "$pattern" /proc/net/tcp /proc/net/tcp6
}

# Checked first, or a stranger's server could pass for ours being ready.
require_free_ports() {
    local name port
    for name; do
        ! is_running "$name" || continue
        define_process "$name"
        for port in "${PORTS[@]}"; do
            within 3 port_is_free "$port" ||
                die "port $port, which $name needs, is taken. Free it, or set STACK_PORT${STACK_PROJECT:+ in .env}"
        done
    done
}

definition_digest() {
    printf '%s\n' "${COMMAND[@]}" "${ENVIRONMENT[@]}" | cat - "${INPUTS[@]}" | sha256sum
}

start_processes() {
    local name
    for name; do
        ! is_running "$name" || continue
        # The supervisor of a process that just died must finish before its files are replaced.
        [[ ! -f $STACK_DIR/run/$name.id ]] || exit_status "$name" >/dev/null
        define_process "$name"
        definition_digest >"$STACK_DIR/run/$name.sum"
        rm -f "$STACK_DIR/pid/$name.pid"
        STARTED+=("$name")
        (
            # Exported here, since the arguments of env(1) are visible to every user.
            ((${#ENVIRONMENT[@]} == 0)) || export "${ENVIRONMENT[@]}"
            exec setsid --fork "$LOCAL/lib/supervise" "$STACK_DIR" "$name" "$(log_of "$name")" \
                "${COMMAND[@]}"
        ) </dev/null >/dev/null 2>&1 8>&-
        within 30 test -s "$STACK_DIR/pid/$name.pid" || die "could not start $name"
    done
}

# Fails as soon as any process that this command started has died.
require_started_alive() {
    local name
    for name in "${STARTED[@]}"; do
        ! is_running "$name" || continue
        complain "$name" "ended with status $(exit_status "$name")"
        exit 1
    done
}

ready_or_restarted() {
    require_started_alive
    # One that was already on its way out when this command began.
    is_running "$1" || [[ " ${STARTED[*]} " == *" $1 "* ]] || start_processes "$1"
    is_ready "$1"
}

await_ready() {
    local name
    for name; do
        within "$READY_SECONDS" ready_or_restarted "$name" && continue
        complain "$name" "was not ready after $READY_SECONDS s"
        exit 1
    done
}

undo_starts_on_failure() {
    trap '(($? == 0)) || stop_processes "${STARTED[@]}" 2>/dev/null' EXIT
    trap 'exit 130' INT
    trap 'exit 143' TERM HUP
}

signal_process() {
    ! is_running "$2" || kill "-$1" "$(pid_of "$2")" 2>/dev/null || true
}

# Stops the processes side by side. Fails if one did not end with status 0.
stop_together() {
    local name status result=0
    local -a running=()
    for name; do
        ! is_running "$name" || running+=("$name")
    done
    for name in "${running[@]}"; do
        # First, since a SIGCONT during its check for leaks would hang a sanitized program.
        signal_process CONT "$name"
        # On SIGTERM, Postgres would wait for every client to leave.
        if [[ $name == postgres ]]; then
            signal_process INT "$name"
        else
            signal_process TERM "$name"
        fi
    done
    for name in "${running[@]}"; do
        within "$STOP_SECONDS" has_ended "$name" || signal_process KILL "$name"
        status=$(exit_status "$name")
        if [[ $status != 0 ]]; then
            complain "$name" "ended with status $status"
            result=1
        fi
    done
    for name; do
        rm -f "$STACK_DIR/pid/$name.pid" "$STACK_DIR/run/$name".{id,sum}
    done
    return "$result"
}

stop_processes() {
    local tier name result=0
    local -a members
    for tier in "${STOP_ORDER[@]}"; do
        members=()
        for name; do
            [[ " $tier " != *" ${name%-[1-9]} "* ]] || members+=("$name")
        done
        stop_together "${members[@]}" || result=1
    done
    return "$result"
}

is_current() {
    [[ " ${PROCESSES[*]} " == *" $1 "* ]] || return 1
    define_process "$1"
    [[ $(definition_digest) == "$(<"$STACK_DIR/run/$1.sum")" ]]
}

# Stops what was started with other settings or another config, or is no longer wanted.
stop_outdated() {
    local name
    local -a outdated=()
    for name in $(known_processes); do
        is_current "$name" || outdated+=("$name")
    done
    stop_processes "${outdated[@]}"
}
