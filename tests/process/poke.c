/* poke SOCKET: sends standard input to an admin socket as it is, and prints the first reply. */
#include "reactor/real/socket.h"

#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    PATIENCE_SECONDS = 30
};

int main(int count, char **arguments)
{
    static char bytes[4096];
    alarm(PATIENCE_SECONDS);
    int stream = count == 2 ? socket_connect_unix(arguments[1]) : -1;
    size_t request_bytes = fread(bytes, 1, sizeof(bytes), stdin);
    if (stream < 0 || send(stream, bytes, request_bytes, MSG_NOSIGNAL) < 0)
        return EXIT_FAILURE;
    ssize_t reply_bytes = recv(stream, bytes, sizeof(bytes), 0);
    if (reply_bytes <= 0)
        return EXIT_FAILURE;
    return fwrite(bytes, (size_t)reply_bytes, 1, stdout) == 1 ? EXIT_SUCCESS : EXIT_FAILURE;
}
