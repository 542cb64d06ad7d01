/* One request and its reply on an admin socket, by a deadline. */
#pragma once

#include "proto/admin.h"

/*
 * Gives 0 or a negated errno: -ETIMEDOUT, -ECONNRESET if the node hung up, or -EBADMSG with
 * `problem` set. After an error the stream is of no further use, and `reply` is zeroed.
 */
int admin_exchange(int stream, const struct admin_request *request, struct admin_reply *reply,
                   uint64_t deadline_ns, struct problem *problem);
