# shellcheck shell=bash disable=SC2034  # The other parts of `stack` read these variables.
# Passwords and keys. They are made once and kept in $STACK_DIR/secrets, as NAME=value lines.

random_secret() {
    od -An -N"$1" -tx1 /dev/urandom | tr -d ' \n'
}

database_url() {
    echo "postgres://$1:$2@127.0.0.1:$POSTGRES_PORT/tenantgate"
}

print_new_secrets() {
    local name owner_password keys
    owner_password=$(random_secret 24)
    echo "STACK_OWNER_PASSWORD=$owner_password"
    echo "STACK_SUPERUSER_PASSWORD=$(random_secret 24)"
    keys=$(TENANTGATE_DATABASE_URL=$(database_url tenantgate "$owner_password") \
        "$STACK_BIN/tenantgate" keys) || return
    if [[ -n $STACK_PROJECT ]]; then
        # It brings its own keys, and has no reporting app.
        grep '^TENANTGATE_[A-Z]*_DATABASE_URL=' <<<"$keys"
        return
    fi
    echo "$keys"
    for name in SIGN_IN_SECRET REPORTS_OAUTH_SECRET STACK_IDP_CONTROL_KEY STACK_REDIS_PASSWORD; do
        echo "$name=$(random_secret 24)"
    done
    echo "STACK_LOGIN_PASSWORD=$(random_secret 10)"
}

make_secrets() {
    local file=$STACK_DIR/secrets
    if [[ ! -f $file ]]; then
        print_new_secrets >"$file.new" || die "tenantgate keys failed"
        mv "$file.new" "$file"
    fi
    # The services' database URLs follow STACK_PORT when it changes.
    sed -i -E "s|@127\.0\.0\.1:[0-9]+/|@127.0.0.1:$POSTGRES_PORT/|" "$file"
    load_secrets
}

# Sets each secret as a shell variable, and lists their names in SECRETS.
load_secrets() {
    # shellcheck source=/dev/null
    . "$STACK_DIR/secrets"
    TENANTGATE_DATABASE_URL=$(database_url tenantgate "$STACK_OWNER_PASSWORD")
    STACK_SUPERUSER_URL=$(database_url postgres "$STACK_SUPERUSER_PASSWORD")

    mapfile -t SECRETS < <(grep -oE '^[A-Z][A-Z0-9_]*' "$STACK_DIR/secrets")
    SECRETS+=(TENANTGATE_DATABASE_URL STACK_SUPERUSER_URL)
    if [[ -n $STACK_PROJECT ]]; then
        load_project_keys
    else
        # tests/faults puts a relay in between.
        REDIS_URL=redis://:$STACK_REDIS_PASSWORD@127.0.0.1:${STACK_REDIS_RELAY_PORT:-$REDIS_PORT}
        SECRETS+=(REDIS_URL)
    fi
    # A caller who sourced `env` has exported them all, and no process may inherit another's.
    export -n "${SECRETS[@]}"
}
