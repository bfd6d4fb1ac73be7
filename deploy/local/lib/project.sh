# shellcheck shell=bash disable=SC2034  # The other parts of `stack` read these variables.
# Running a folder that `tenantgate init` wrote: its config, its lock and its .env, with no demo.

PROJECT_KEYS='^TENANTGATE_([A-Z]+_KEYS|[A-Z]+_TO_[A-Z]+_KEY|ADMIN_KEY)$'

# Fills PROJECT from .env, which is written for compose and so is never run as a script.
read_dotenv() {
    local file=$STACK_PROJECT/.env number=0 line
    local value="'([^']*)'|\"([^\"\$\\]*)\"|([^'\"\$ ]*)"
    local assignment="^(export +)?([A-Za-z_][A-Za-z0-9_]*)=($value)( +#.*| *)\$"
    declare -gA PROJECT=()
    while IFS= read -r line || [[ -n $line ]]; do
        number=$((number + 1))
        line=${line#$'\xef\xbb\xbf'}
        line=${line%$'\r'}
        [[ ! $line =~ ^[[:space:]]*(#|$) ]] || continue
        [[ $line =~ $assignment ]] || die "$file:$number: write NAME='value'"
        PROJECT[${BASH_REMATCH[2]}]=${BASH_REMATCH[4]}${BASH_REMATCH[5]}${BASH_REMATCH[6]}
    done <"$file"
}

read_project() {
    local file
    for file in tenantgate.yaml tenantgate.lock .env; do
        [[ -f $STACK_PROJECT/$file ]] || die "$STACK_PROJECT has no $file; tenantgate init writes it"
    done
    read_dotenv
    STACK_PORT=${PROJECT[STACK_PORT]:-8080} STACK_OVERLAY='' STACK_PUBLIC_URL=''
}

derive_project() {
    SERVICES=(gateway token-broker user-verifier)
    PROCESSES=(postgres nginx)
    CONFIG_VARIABLES=(TENANTGATE_CONFIG TENANTGATE_LOCK)
    CLI_VARIABLES=()
    STACK_URL=${PROJECT[TENANTGATE_PUBLIC_URL]:-http://localhost:$STACK_PORT}
    TENANTGATE_CONFIG=$STACK_PROJECT/tenantgate.yaml
    TENANTGATE_LOCK=$STACK_PROJECT/tenantgate.lock

    # What the config may refer to. The database is the stack's own, and each key has its holders.
    PROJECT_ENVIRONMENT=()
    local name
    for name in $(printf '%s\n' "${!PROJECT[@]}" | sort); do
        [[ $name =~ $PROJECT_KEYS|^(STACK|COMPOSE)_|^TENANTGATE_.*DATABASE_ ]] ||
            PROJECT_ENVIRONMENT+=("$name=${PROJECT[$name]}")
    done
}

load_project_keys() {
    local name
    for name in "${!PROJECT[@]}"; do
        [[ $name =~ $PROJECT_KEYS ]] || continue
        printf -v "$name" %s "${PROJECT[$name]}"
        SECRETS+=("$name")
    done
}

print_project_exports() {
    local entry value
    for entry in "${PROJECT_ENVIRONMENT[@]}"; do
        value=${entry#*=}
        printf 'export %s=%s\n' "${entry%%=*}" "${value@Q}"
    done
}
