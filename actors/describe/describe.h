/* Actors' states and messages as people read them. Describing changes nothing. */
#pragma once

#include "reactor/core.h"

#include <stdio.h>

enum {
    ACTOR_TEXT_BYTES = 24,
    MESSAGE_TEXT_BYTES = 512,
};

/* Indented lines, without control characters. Call it only between handlers. */
void actor_describe(const struct actor *actor, FILE *out);

/* `@0.12` is the 12th actor spawned on core 0. Returns `text`. */
const char *actor_id_text(actor_id id, char text[ACTOR_TEXT_BYTES]);

/* Of an event too. NULL if there is no such type. */
const char *message_type_name(uint32_t type);

/* One line, with commands decoded and statuses named. Returns `text`. */
const char *message_text(const struct message *message, char text[MESSAGE_TEXT_BYTES]);

/* The same, into memory that lasts until the end of the enclosing block. */
#define ACTOR_TEXT(id) actor_id_text((id), (char[ACTOR_TEXT_BYTES]){0})
#define MESSAGE_TEXT(message) message_text((message), (char[MESSAGE_TEXT_BYTES]){0})
