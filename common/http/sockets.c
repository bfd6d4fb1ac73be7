#include "common/http/sockets.h"

#include <dirent.h>
#include <limits.h>

static bool end_of(int fd, bool remote, struct address *address, int *port)
{
    struct sockaddr_storage storage = {0};
    struct sockaddr *end = (struct sockaddr *)&storage;
    socklen_t len = sizeof(storage);

    return (remote ? getpeername(fd, end, &len) : getsockname(fd, end, &len)) == 0 &&
           address_from_socket(end, address, port);
}

void sockets_visit(void (*visit)(void *context, const struct socket_ends *socket), void *context)
{
    DIR *descriptors = opendir("/proc/self/fd");
    const struct dirent *entry;

    if (!descriptors)
        return;
    while ((entry = readdir(descriptors))) {
        struct socket_ends socket = {0};
        struct address local;
        int64_t fd;

        if (!str_to_int(str_of(entry->d_name), INT_MAX, &fd) ||
            !end_of((int)fd, false, &local, &socket.local_port))
            continue;
        socket.fd = (int)fd;
        if (!end_of(socket.fd, true, &socket.peer, &socket.peer_port))
            socket.peer_port = 0;
        visit(context, &socket);
    }
    closedir(descriptors);
}

static void note_if_listening(void *context, const struct socket_ends *socket)
{
    struct socket_ends *wanted = context;
    socklen_t len = sizeof(int);
    int listening = 0;

    if (socket->local_port == wanted->local_port && wanted->fd < 0 &&
        getsockopt(socket->fd, SOL_SOCKET, SO_ACCEPTCONN, &listening, &len) == 0 && listening)
        wanted->fd = socket->fd;
}

int socket_find_listening(int local_port)
{
    struct socket_ends wanted = {.fd = -1, .local_port = local_port};

    sockets_visit(note_if_listening, &wanted);
    return wanted.fd;
}
