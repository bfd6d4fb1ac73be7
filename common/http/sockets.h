/* civetweb does not hand out its sockets, so these find them among the process's descriptors. Each
 * looks at all of those, and is only for stalled clients and for shutdown. */
#pragma once

#include "common/http/address.h"

struct socket_ends {
    int fd;
    int local_port;
    struct address peer;
    int peer_port; /* 0 if it is not connected */
};

/* Calls `visit` for each internet socket. */
void sockets_visit(void (*visit)(void *context, const struct socket_ends *socket), void *context);

/* -1 if there is none. */
int socket_find_listening(int local_port);
