# Runs a command, and says how long it took.
step() {
    local TIMEFORMAT="==> took %0R s"
    echo "==> $*"
    time "$@"
}

# For a script that ends with status 77 where its tools cannot be had.
step_if_possible() {
    local status=0
    step "$@" || status=$?
    ((status == 77)) || return "$status"
    echo "==> SKIPPED, as its tools cannot be had: $*"
}
