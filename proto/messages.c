#include "proto/messages.h"

#define MESSAGE_ENTRY(name) [MESSAGE_##name] = name##_schema,

const struct schema *message_schema(uint32_t type)
{
    static const struct schema *(*const schemas[MESSAGE_TYPE_LIMIT])(void) = {
        ALL_MESSAGES(MESSAGE_ENTRY)};
    return type > MESSAGE_RESERVED && type < MESSAGE_TYPE_LIMIT ? schemas[type]() : NULL;
}
