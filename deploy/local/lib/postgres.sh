# shellcheck shell=bash disable=SC2034  # process.sh reads a definition's variables.
# The stack's own Postgres cluster, and the database in it.

# $STACK_DIR/postgres, as a program under `as-postgres` sees it.
POSTGRES_HOME=/proc/self/fd/9

# Debian keeps the server's programs off PATH.
find_postgres() {
    local newest
    newest=$(printf '%s\n' /usr/lib/postgresql/*/bin/postgres | sort -V | tail -n 1)
    [[ ! -x $newest ]] || PATH=$PATH:${newest%/*}
}

define_postgres() {
    COMMAND=("$LOCAL/lib/as-postgres" "$STACK_DIR/postgres" postgres -D "$POSTGRES_HOME/data"
        -c listen_addresses=127.0.0.1 -c "port=$POSTGRES_PORT" -c unix_socket_directories=
        -c max_connections=200)
    PORTS=("$POSTGRES_PORT")
}

initialize_cluster() {
    # shellcheck disable=SC2016  # The inner shell expands its own arguments.
    "$LOCAL/lib/as-postgres" "$STACK_DIR/postgres" sh -ec '
        cat >"$1/password"
        initdb -D "$1/new" --username postgres --pwfile "$1/password" --auth scram-sha-256 \
            --encoding UTF8 --locale C.UTF-8 --no-sync
        rm "$1/password"
        mv "$1/new" "$1/data"' sh "$POSTGRES_HOME" <<<"$STACK_SUPERUSER_PASSWORD"
}

create_cluster() {
    [[ ! -d $STACK_DIR/postgres/data ]] || return 0
    rm -rf "$STACK_DIR/postgres" "$STACK_DIR/run/seeded"
    mkdir "$STACK_DIR/postgres"
    quietly initdb initialize_cluster
}

# run_sql USER PASSWORD DATABASE ARGUMENT...
run_sql() {
    PGPASSWORD=$2 psql -X -q -v ON_ERROR_STOP=1 -h 127.0.0.1 -p "$POSTGRES_PORT" -U "$1" -d "$3" \
        "${@:4}"
}

# The owner is no superuser, as on a managed database.
create_database() {
    run_sql postgres "$STACK_SUPERUSER_PASSWORD" postgres <<END
SELECT \$\$CREATE ROLE tenantgate LOGIN CREATEROLE PASSWORD '$STACK_OWNER_PASSWORD'\$\$
WHERE NOT EXISTS (SELECT FROM pg_roles WHERE rolname = 'tenantgate') \gexec
SELECT 'CREATE DATABASE tenantgate OWNER tenantgate'
WHERE NOT EXISTS (SELECT FROM pg_database WHERE datname = 'tenantgate') \gexec
END
}

prepare_database() {
    local seeded=$STACK_DIR/run/seeded
    [[ -f $seeded ]] || quietly "creating the database" create_database
    quietly "tenantgate migrate" tenantgate migrate
    [[ -f $seeded || -n $STACK_PROJECT ]] || quietly "seeding the database" \
        run_sql tenantgate "$STACK_OWNER_PASSWORD" tenantgate -1 -f "$LOCAL/seed.sql"
    touch "$seeded"
}
