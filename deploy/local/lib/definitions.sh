# shellcheck shell=bash disable=SC2034  # process.sh reads these variables.
# What each process is: its command, its variables, and how to tell that it is ready.

# A service gets these of the stack's variables, and no other secret.
declare -A SERVICE_VARIABLES=(
    [gateway]="TENANTGATE_GATEWAY_DATABASE_URL TENANTGATE_GATEWAY_KEYS TENANTGATE_BROKER_URL
        TENANTGATE_GATEWAY_TO_BROKER_KEY TENANTGATE_VERIFIER_TO_GATEWAY_KEY"
    [token-broker]="TENANTGATE_BROKER_DATABASE_URL TENANTGATE_VAULT_KEYS
        TENANTGATE_GATEWAY_TO_BROKER_KEY TENANTGATE_VERIFIER_TO_BROKER_KEY"
    [user-verifier]="TENANTGATE_COOKIE_KEYS TENANTGATE_BROKER_URL
        TENANTGATE_GATEWAY_URL TENANTGATE_VERIFIER_TO_BROKER_KEY TENANTGATE_VERIFIER_TO_GATEWAY_KEY"
    [report-api]="REPORT_API_DATABASE_URL REPORT_API_ADMIN_KEY REDIS_URL"
    [job-worker]="JOB_WORKER_DATABASE_URL REDIS_URL"
)
declare -A DEMO_SECRETS=([token-broker]=REPORTS_OAUTH_SECRET [user-verifier]=SIGN_IN_SECRET)

# Describes one process in four arrays:
#   COMMAND      what to run
#   ENVIRONMENT  NAME=value, on top of what the caller has exported
#   INPUTS       the files that it reads at start
#   PORTS        where it listens
define_process() {
    COMMAND=() ENVIRONMENT=() INPUTS=() PORTS=()
    case $1 in
    postgres) define_postgres ;;
    nginx) define_nginx ;;
    redis) define_redis ;;
    idp) define_idp ;;
    *-[1-9]) define_service "${1%-*}" "${1##*-}" ;;
    *) define_service "$1" 1 ;;
    esac
}

pass_variables() {
    local name file=$STACK_DIR/secrets
    [[ -z $STACK_PROJECT ]] || file=$STACK_PROJECT/.env
    for name; do
        [[ -v $name ]] || die "$file lacks $name; add it, or start in a new folder"
        ENVIRONMENT+=("$name=${!name}")
    done
}

define_service() {
    local service=$1 replica=$2 listener port
    COMMAND=("$STACK_BIN/$service")
    for listener in ${LISTENERS[$service]}; do
        listener=${listener%:*}
        port=$(listener_port "$service" "$listener" "$replica")
        PORTS+=("$port")
        ENVIRONMENT+=("LISTEN_${listener^^}=127.0.0.1:$port")
    done
    # shellcheck disable=SC2086  # The value is a list of names.
    pass_variables ${SERVICE_VARIABLES[$service]}

    if [[ $service == gateway ]]; then
        [[ ! -v TENANTGATE_ADMIN_KEY ]] || pass_variables TENANTGATE_ADMIN_KEY
        [[ -n $STACK_PROJECT ]] || pass_variables REDIS_URL
        [[ -v THREADS_PUBLIC || -z ${STACK_GATEWAY_THREADS-} ]] ||
            ENVIRONMENT+=("THREADS_PUBLIC=$STACK_GATEWAY_THREADS")
    fi

    case $service in
    gateway | token-broker | user-verifier)
        pass_variables "${CONFIG_VARIABLES[@]}"
        if [[ -n $STACK_PROJECT ]]; then
            ENVIRONMENT+=("${PROJECT_ENVIRONMENT[@]}")
        elif [[ -v DEMO_SECRETS[$service] ]]; then
            pass_variables "${DEMO_SECRETS[$service]}"
        fi
        INPUTS=("$TENANTGATE_CONFIG" "$TENANTGATE_LOCK")
        ;;
    report-api)
        ENVIRONMENT+=(
            "REPORT_API_ISSUER=$STACK_ISSUER"
            "REPORT_API_ISSUER_INTERNAL_URL=$STACK_ISSUER_INTERNAL_URL"
            "REPORT_API_CLIENT_ID=report-api"
            "REPORT_API_CLIENT_SECRET=$REPORTS_OAUTH_SECRET"
        )
        ;;
    esac
}

define_redis() {
    COMMAND=(redis-server "$STACK_DIR/redis.conf" --dir "$STACK_DIR")
    INPUTS=("$STACK_DIR/redis.conf")
    PORTS=("$REDIS_PORT")
}

# The redirect URIs that the merged config needs for one OAuth client.
redirect_uris() {
    local client path
    while read -r client path; do
        [[ $client != "$1" ]] || printf '%s ' "$STACK_URL$path"
    done <"$STACK_DIR/run/callbacks"
}

define_idp() {
    COMMAND=(node "$LOCAL/idp/main.js")
    PORTS=("$IDP_PORT")
    ENVIRONMENT=(
        "IDP_ISSUER=$STACK_ISSUER"
        "IDP_HOST=127.0.0.1"
        "IDP_PORT=$IDP_PORT"
        "IDP_STATE_DIR=$STACK_DIR/idp"
        "IDP_SIGN_IN_SECRET=$SIGN_IN_SECRET"
        "IDP_SIGN_IN_REDIRECT_URIS=$(redirect_uris sign-in)"
        "IDP_REPORT_API_SECRET=$REPORTS_OAUTH_SECRET"
        "IDP_REPORT_API_REDIRECT_URIS=$(redirect_uris report-api)"
        "IDP_CONTROL_KEY=$STACK_IDP_CONTROL_KEY"
        "IDP_PASSWORD=${STACK_PUBLIC_URL:+$STACK_LOGIN_PASSWORD}"
    )
}

# replies PORT REQUEST PATTERN: does the first line of the answer match?
replies() (
    exec 3<>"/dev/tcp/127.0.0.1/$1" || exit
    printf '%b' "$2" >&3
    # shellcheck disable=SC2053  # $3 is a pattern.
    read -r -t 2 line <&3 && [[ $line == $3 ]]
) 2>/dev/null

# answers PORT PATH STATUS
answers() {
    replies "$1" "GET $2 HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n" "HTTP/1.? $3*"
}

is_ready() {
    case $1 in
    postgres) pg_isready -q -h 127.0.0.1 -p "$POSTGRES_PORT" -U postgres -d postgres ;;
    redis) replies "$REDIS_PORT" "AUTH $STACK_REDIS_PASSWORD\r\n" "+OK*" ;;
    idp) answers "$IDP_PORT" /idp/.well-known/openid-configuration 200 ;;
    nginx) answers "$STACK_PORT" /readyz 404 ;;
    *-[1-9]) answers "$(listener_port "${1%-*}" ops "${1##*-}")" /readyz 200 ;;
    *) answers "$(listener_port "$1" ops 1)" /readyz 200 ;;
    esac
}
