/* Packing, and the care of records. proto/unpack.c has the way back. */
#include "proto/codec.h"

#include "proto/field.h"

#include <msgpack.h>
#include <stdlib.h>

struct output {
    char *bytes;
    size_t capacity_bytes;
    size_t size_bytes; /* goes on counting past the capacity */
};

static int write_output(void *context, const char *bytes, size_t size_bytes)
{
    struct output *output = context;
    if (output->size_bytes < output->capacity_bytes) {
        size_t room_bytes = output->capacity_bytes - output->size_bytes;
        memcpy(output->bytes + output->size_bytes, bytes,
               size_bytes < room_bytes ? size_bytes : room_bytes);
    }
    output->size_bytes += size_bytes;
    return 0;
}

static void pack_record(msgpack_packer *packer, const struct schema *schema, const void *record);

static int pack_name(msgpack_packer *packer, const char *name)
{
    return msgpack_pack_str_with_body(packer, name, strlen(name));
}

static void pack_item(msgpack_packer *packer, const struct schema_field *field, const void *item)
{
    switch (field->kind) {
    case SCHEMA_UNSIGNED:
        msgpack_pack_uint64(packer, field_unsigned(field, item));
        break;
    case SCHEMA_SIGNED:
        msgpack_pack_int64(packer, field_signed(field, item));
        break;
    case SCHEMA_BOOL:
        (*(const bool *)item ? msgpack_pack_true : msgpack_pack_false)(packer);
        break;
    case SCHEMA_UUID:
    case SCHEMA_BYTES:
        msgpack_pack_bin_with_body(packer, item, field->item_bytes);
        break;
    case SCHEMA_TEXT:
        msgpack_pack_str_with_body(packer, item, field_text_bytes(field, item));
        break;
    case SCHEMA_CHOICE:
        pack_name(packer, field_choice(field, item));
        break;
    case SCHEMA_NESTED:
        pack_record(packer, field->nested(), item);
        break;
    }
}

static void pack_record(msgpack_packer *packer, const struct schema *schema, const void *record)
{
    msgpack_pack_map(packer, schema->field_count);
    for (uint32_t f = 0; f < schema->field_count; f++) {
        const struct schema_field *field = &schema->fields[f];
        uint32_t count = field_count(field, record);
        pack_name(packer, field->name);
        if (field->shape != SCHEMA_SINGLE)
            msgpack_pack_array(packer, count);
        for (uint32_t i = 0; i < count; i++)
            pack_item(packer, field, field_item(field, record, i));
    }
}

size_t record_pack(const struct schema *schema, const void *record, void *out,
                   size_t capacity_bytes)
{
    struct output output = {.bytes = out, .capacity_bytes = capacity_bytes};
    msgpack_packer packer;
    msgpack_packer_init(&packer, &output, write_output);
    pack_record(&packer, schema, record);
    return output.size_bytes;
}

static void **list_of(const struct schema_field *field, void *record)
{
    return (void **)((char *)record + field->offset_bytes);
}

void record_free(const struct schema *schema, void *record)
{
    for (uint32_t f = 0; f < schema->field_count; f++) {
        const struct schema_field *field = &schema->fields[f];
        for (uint32_t i = 0; field->kind == SCHEMA_NESTED && i < field_count(field, record); i++)
            record_free(field->nested(), field_item(field, record, i));
        if (field->shape == SCHEMA_HEAP)
            free(*list_of(field, record));
    }
    memset(record, 0, schema->size_bytes);
}

static void *duplicate(const void *items, size_t size_bytes)
{
    if (size_bytes == 0)
        return NULL;
    void *copy = malloc(size_bytes);
    assert(copy != NULL);
    return memcpy(copy, items, size_bytes);
}

/* Replaces the lists that a shallow copy shares with its original. */
static void unshare_lists(const struct schema *schema, void *record)
{
    for (uint32_t f = 0; f < schema->field_count; f++) {
        const struct schema_field *field = &schema->fields[f];
        uint32_t count = field_count(field, record);
        if (field->shape == SCHEMA_HEAP)
            *list_of(field, record) =
                duplicate(*list_of(field, record), (size_t)count * field->item_bytes);
        for (uint32_t i = 0; field->kind == SCHEMA_NESTED && i < count; i++)
            unshare_lists(field->nested(), field_item(field, record, i));
    }
}

void record_copy(const struct schema *schema, void *copy, const void *record)
{
    memcpy(copy, record, schema->size_bytes);
    unshare_lists(schema, copy);
}

static bool items_equal(const struct schema_field *field, const void *a, const void *b)
{
    if (field->kind == SCHEMA_NESTED)
        return record_equal(field->nested(), a, b);
    if (field->kind == SCHEMA_TEXT)
        return strncmp(a, b, field->item_bytes - 1) == 0;
    return memcmp(a, b, field->item_bytes) == 0;
}

bool record_equal(const struct schema *schema, const void *a, const void *b)
{
    for (uint32_t f = 0; f < schema->field_count; f++) {
        const struct schema_field *field = &schema->fields[f];
        uint32_t count = field_count(field, a);
        if (count != field_count(field, b))
            return false;
        for (uint32_t i = 0; i < count; i++)
            if (!items_equal(field, field_item(field, a, i), field_item(field, b, i)))
                return false;
    }
    return true;
}

void *record_append(void **items, uint32_t *count, size_t item_bytes)
{
    char *grown = reallocarray(*items, (size_t)*count + 1, item_bytes);
    assert(grown != NULL);
    *items = grown;
    return memset(grown + (*count)++ * item_bytes, 0, item_bytes);
}
