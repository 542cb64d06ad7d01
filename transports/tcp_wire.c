#include "transports/tcp_wire.h"

#include <string.h>

void wire_init(struct tcp_wire *wire, struct actor *actor, int32_t stream, enum wire_side side,
               uint64_t first_tag)
{
    /* The staging buffer is left alone, so that an idle connection never touches its pages. */
    memset(wire, 0, offsetof(struct tcp_wire, reader.staging));
    wire->actor = actor;
    wire->stream = stream;
    wire->side = side;
    wire->reader.receive = (struct operation){.kind = OPERATION_RECEIVE,
                                              .handle = stream,
                                              .tag = first_tag,
                                              .vectors = wire->reader.vectors};
    wire->writer.send = (struct operation){.kind = OPERATION_SEND,
                                           .handle = stream,
                                           .tag = first_tag + 1,
                                           .vectors = wire->writer.vectors};
}

void wire_shut(struct tcp_wire *wire)
{
    if (!wire->shut)
        seam_shut_stream(wire->actor, wire->stream);
    wire->shut = true;
}

void wire_complete(struct tcp_wire *wire, const struct event *event)
{
    if (wire->shut)
        return;
    if (event->result <= 0) {
        wire->error = (int32_t)-event->result;
        wire_shut(wire);
    } else if (event->tag == wire->reader.receive.tag) {
        wire_note_received(&wire->reader, (uint32_t)event->result);
    } else {
        assert(event->tag == wire->writer.send.tag);
        wire_note_sent(&wire->writer, (uint64_t)event->result);
        if (wire->writer.queued.count > 0)
            actor_defer(wire->actor);
    }
}
