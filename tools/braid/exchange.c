#include "tools/braid/exchange.h"

#include "tools/braid/clock.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>

/* Sends on POLLOUT, receives on POLLIN. */
static int transfer(int stream, short direction, uint8_t *data, size_t bytes, uint64_t deadline_ns)
{
    while (bytes > 0) {
        uint64_t now_ns = clock_now_ns();
        struct timespec left = clock_span(deadline_ns - MIN(now_ns, deadline_ns));
        if (ppoll(&(struct pollfd){.fd = stream, .events = direction}, 1, &left, NULL) == 0)
            return -ETIMEDOUT;
        ssize_t moved = direction == POLLOUT
                            ? send(stream, data, bytes, MSG_DONTWAIT | MSG_NOSIGNAL)
                            : recv(stream, data, bytes, MSG_DONTWAIT);
        if (moved < 0 && (errno == EAGAIN || errno == EINTR))
            continue;
        if (moved <= 0)
            return -ECONNRESET;
        data += moved;
        bytes -= (size_t)moved;
    }
    return 0;
}

static int receive_reply(int stream, struct admin_reply *reply, uint64_t deadline_ns,
                         struct problem *problem)
{
    uint8_t header[FRAME_HEADER_BYTES];
    int result = transfer(stream, POLLIN, header, sizeof(header), deadline_ns);
    if (result != 0)
        return result;
    uint32_t body_bytes = 0;
    if (!frame_body_bytes(header, ADMIN_REPLY_BYTES_MAX, &body_bytes, problem))
        return -EBADMSG;

    uint8_t *body = allocate(body_bytes, 1);
    result = transfer(stream, POLLIN, body, body_bytes, deadline_ns);
    if (result == 0 &&
        !frame_unpack(admin_reply_schema(), ADMIN_VERSION, reply, body, body_bytes, problem))
        result = -EBADMSG;
    free(body);
    return result;
}

int admin_exchange(int stream, const struct admin_request *request, struct admin_reply *reply,
                   uint64_t deadline_ns, struct problem *problem)
{
    *reply = (struct admin_reply){0};
    size_t frame_bytes = 0;
    uint8_t *frame = frame_pack(admin_request_schema(), request, &frame_bytes);
    int result = transfer(stream, POLLOUT, frame, frame_bytes, deadline_ns);
    free(frame);
    return result != 0 ? result : receive_reply(stream, reply, deadline_ns, problem);
}
