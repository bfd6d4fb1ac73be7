# shellcheck shell=bash disable=SC2034,SC2153  # Variables are shared with the rest of `stack`.
# The STACK_ variables, the names and addresses that follow from them, and the `env` file.

SETTINGS=(STACK_DIR STACK_PROJECT STACK_PORT STACK_OVERLAY STACK_REPLICAS STACK_PUBLIC_URL STACK_BIN)

# Each replica has eleven ports, from STACK_PORT + 7 on. This is each listener's place among them.
declare -A LISTENERS=(
    [gateway]="public:0 internal:1 ops:2"
    [token-broker]="internal:3 ops:4"
    [user-verifier]="public:5 ops:6"
    [report-api]="public:7 internal:8 ops:9"
    [job-worker]="ops:10"
)

read_settings() {
    [[ -z $STACK_PROJECT ]] || read_project
    : "${STACK_PORT:=8080}" "${STACK_REPLICAS:=1}" "${STACK_OVERLAY:=}" "${STACK_PUBLIC_URL:=}"
    STACK_BIN=$(realpath -m "${STACK_BIN:-$ROOT/build/bin}")
    STACK_PUBLIC_URL=${STACK_PUBLIC_URL%/}

    if [[ ! $STACK_PORT =~ ^[1-9][0-9]{3,4}$ ]] || ((STACK_PORT < 1024 || STACK_PORT > 65486)); then
        die "STACK_PORT must be a number from 1024 to 65486, not '$STACK_PORT'"
    fi
    [[ $STACK_REPLICAS == [123] ]] || die "STACK_REPLICAS must be 1, 2 or 3, not '$STACK_REPLICAS'"
    [[ $STACK_PUBLIC_URL =~ ^(https://[a-z0-9.-]+(:[0-9]+)?)?$ ]] ||
        die "STACK_PUBLIC_URL must be a lower-case https origin, such as https://demo.example.com"
    if [[ -n $STACK_OVERLAY ]]; then
        [[ -f $STACK_OVERLAY ]] || die "STACK_OVERLAY is not a file: $STACK_OVERLAY"
        STACK_OVERLAY=$(realpath -s "$STACK_OVERLAY")
    fi
    derive_settings
}

# The settings of the last `up`, whatever the caller's environment says now.
recall_settings() {
    [[ -f $STACK_DIR/run/settings ]] || die "there is no stack in $STACK_DIR: run 'stack up'"
    # shellcheck source=/dev/null
    . "$STACK_DIR/run/settings"
    [[ -z $STACK_PROJECT ]] || read_project
    derive_settings
    load_secrets
}

# A stack is the demo or a project (see project.sh). Each of the two sets:
#   SERVICES          ours
#   PROCESSES         what stands around them
#   CONFIG_VARIABLES  what the services need for reading the config
#   CLI_VARIABLES     what else belongs in `env`
derive_demo() {
    SERVICES=(gateway token-broker user-verifier report-api job-worker)
    PROCESSES=(postgres redis idp nginx)
    CONFIG_VARIABLES=(TENANTGATE_CONFIG TENANTGATE_LOCK STACK_URL STACK_ISSUER
        STACK_ISSUER_INTERNAL_URL STACK_REPORT_API_URL)
    CLI_VARIABLES=(STACK_IDP_URL REPORT_API_ADMIN_URL)
    ((STACK_REPLICAS == 1)) || BALANCER_PORTS[report-api:public]=$((STACK_PORT + 6))

    STACK_URL=${STACK_PUBLIC_URL:-http://localhost:$STACK_PORT}
    STACK_ISSUER=$STACK_URL/idp
    STACK_IDP_URL=http://127.0.0.1:$IDP_PORT
    STACK_ISSUER_INTERNAL_URL=$STACK_IDP_URL/idp
    STACK_REPORT_API_URL=$(service_url report-api public)
    REPORT_API_ADMIN_URL=$(service_url report-api internal)
    TENANTGATE_CONFIG=$STACK_DIR/tenantgate.yaml
    TENANTGATE_LOCK=$STACK_DIR/tenantgate.lock
}

derive_settings() {
    POSTGRES_PORT=$((STACK_PORT + 1))
    REDIS_PORT=$((STACK_PORT + 2))
    IDP_PORT=$((STACK_PORT + 3))
    declare -gA BALANCER_PORTS=(
        [token-broker:internal]=$((STACK_PORT + 4))
        [gateway:internal]=$((STACK_PORT + 5))
    )
    ((STACK_REPLICAS > 1)) || BALANCER_PORTS=()
    TENANTGATE_BROKER_URL=$(service_url token-broker internal)
    TENANTGATE_GATEWAY_URL=$(service_url gateway internal)

    if [[ -n $STACK_PROJECT ]]; then
        derive_project
    else
        derive_demo
    fi
    local service replica
    for service in "${SERVICES[@]}"; do
        for ((replica = 1; replica <= STACK_REPLICAS; replica++)); do
            ((STACK_REPLICAS > 1)) && PROCESSES+=("$service-$replica") || PROCESSES+=("$service")
        done
    done
}

# listener_port SERVICE LISTENER REPLICA
listener_port() {
    [[ ${LISTENERS[$1]} =~ $2:([0-9]+) ]]
    echo $((STACK_PORT + 7 + 11 * ($3 - 1) + BASH_REMATCH[1]))
}

# Where other services call SERVICE's LISTENER: its only replica, or nginx in front of several.
service_url() {
    echo "http://127.0.0.1:${BALANCER_PORTS[$1:$2]:-$(listener_port "$1" "$2" 1)}"
}

# Sets SELECTED to the processes that the names stand for.
select_processes() {
    SELECTED=()
    local name process count
    for name; do
        ((STACK_REPLICAS > 1)) || name=${name%-1}
        count=${#SELECTED[@]}
        for process in "${PROCESSES[@]}"; do
            [[ $process != "$name" && $process != "$name"-[1-9] ]] || SELECTED+=("$process")
        done
        ((${#SELECTED[@]} > count)) || die "no process is called '$name'; try: ${PROCESSES[*]}"
    done
}

print_exports() {
    local name
    for name; do
        printf 'export %s=%s\n' "$name" "${!name@Q}"
    done
}

# One line for each listener, such as STACK_GATEWAY_2_OPS_URL.
print_listener_exports() {
    local service replica listener name
    for service in "${SERVICES[@]}"; do
        for ((replica = 1; replica <= STACK_REPLICAS; replica++)); do
            for listener in ${LISTENERS[$service]}; do
                name=STACK_${service//-/_}_${replica}_${listener%:*}_URL
                printf "export %s='http://127.0.0.1:%s'\n" "${name^^}" \
                    "$(listener_port "$service" "${listener%:*}" "$replica")"
            done
        done
    done
}

write_env() {
    print_exports "${SETTINGS[@]:1}" >"$STACK_DIR/run/settings"
    {
        print_exports "${SETTINGS[@]}" "${CONFIG_VARIABLES[@]}" "${CLI_VARIABLES[@]}" \
            TENANTGATE_BROKER_URL TENANTGATE_GATEWAY_URL "${SECRETS[@]}"
        print_listener_exports
        [[ -z $STACK_PROJECT ]] || print_project_exports
    } >"$STACK_DIR/env"
}
