# shellcheck shell=bash disable=SC2034  # process.sh reads a definition's variables.
# The parts of nginx's configuration that depend on ports and replicas.

define_nginx() {
    COMMAND=(nginx -e stderr -p "$STACK_DIR/nginx/" -c nginx.conf)
    INPUTS=("$STACK_DIR"/nginx/{nginx,listen,upstreams,routes}.conf)
    PORTS=("$STACK_PORT" "${BALANCER_PORTS[@]}")
}

# print_upstream NAME PORT...
# max_fails=0 puts a restarted replica back in use at once. The pool is small because each
# idle connection holds one of a service's threads, and nginx lets go of one before they do.
print_upstream() {
    echo "upstream $1 {"
    printf '    server 127.0.0.1:%s max_fails=0;\n' "${@:2}"
    printf '%s\n' "    keepalive 8;" "    keepalive_timeout 60s;" "}"
}

# print_replicas NAME SERVICE LISTENER
print_replicas() {
    local replica
    local -a ports=()
    for ((replica = 1; replica <= STACK_REPLICAS; replica++)); do
        ports+=("$(listener_port "$2" "$3" "$replica")")
    done
    print_upstream "$1" "${ports[@]}"
}

print_upstreams() {
    local service balanced
    [[ -n $STACK_PROJECT ]] || print_upstream idp "$IDP_PORT"
    for service in "${SERVICES[@]}"; do
        [[ ${LISTENERS[$service]} != *public* ]] || print_replicas "$service" "$service" public
    done
    for balanced in "${!BALANCER_PORTS[@]}"; do
        print_replicas "${balanced/:/-}" "${balanced%:*}" "${balanced#*:}"
        printf '%s\n' "server {" "    listen 127.0.0.1:${BALANCER_PORTS[$balanced]};" \
            "    location / { proxy_pass http://${balanced/:/-}; }" "}"
    done
}

print_listeners() {
    echo "listen 127.0.0.1:$STACK_PORT backlog=4096;"
    if grep -Eqs '^0{31}1 ' /proc/net/if_inet6; then
        echo "listen [::1]:$STACK_PORT backlog=4096;"
    fi
}

write_nginx_config() {
    mkdir -p "$STACK_DIR/nginx"
    cp "$LOCAL/nginx.conf" "$STACK_DIR/nginx/"
    print_upstreams >"$STACK_DIR/nginx/upstreams.conf"
    print_listeners >"$STACK_DIR/nginx/listen.conf"
    { [[ -n $STACK_PROJECT ]] || cat "$LOCAL/demo-routes.conf"; } >"$STACK_DIR/nginx/routes.conf"
}
