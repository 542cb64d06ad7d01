/* Packing, and the care of records. proto/unpack.c has the way back. */
#include "proto/codec.h"

#include "proto/field.h"

#include <msgpack.h>
#include <stdlib.h>

struct output {
    char *bytes;
    size_t capacity_bytes;
    size_t size_bytes; /* goes on counting past the capacity */
    bool tables;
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

static void pack_field(msgpack_packer *packer, const struct schema_field *field, const void *record)
{
    uint32_t count = field_count(field, record);
    if (field->shape != SCHEMA_SINGLE)
        msgpack_pack_array(packer, count);
    for (uint32_t i = 0; i < count; i++)
        pack_item(packer, field, field_item(field, record, i));
}

static bool fields_equal(const struct schema_field *field, const void *a, const void *b);

/* The same part of each item of a list. */
struct rows {
    const char *first;
    size_t stride_bytes;
    uint32_t count;
};

static void pack_column(msgpack_packer *packer, const struct schema_field *field, struct rows rows)
{
    msgpack_pack_array(packer, rows.count);
    for (uint32_t i = 0; i < rows.count; i++) {
        const char *row = rows.first + i * rows.stride_bytes;
        if (i > 0 && field->shape != SCHEMA_HEAP &&
            fields_equal(field, row, row - rows.stride_bytes))
            msgpack_pack_nil(packer);
        else
            pack_field(packer, field, row);
    }
}

static bool column_is_zero(const struct schema_field *field, struct rows rows, const void *zero_row)
{
    for (uint32_t i = 0; i < rows.count; i++)
        if (!fields_equal(field, rows.first + i * rows.stride_bytes, zero_row))
            return false;
    return true;
}

static void pack_columns(msgpack_packer *packer, const struct schema *schema, struct rows rows)
{
    void *zero_row = calloc(1, schema->size_bytes);
    assert(zero_row != NULL);
    uint32_t count = 0;
    for (uint32_t f = 0; f < schema->field_count; f++)
        count += !column_is_zero(&schema->fields[f], rows, zero_row);
    msgpack_pack_map(packer, count);
    for (uint32_t f = 0; f < schema->field_count; f++) {
        const struct schema_field *field = &schema->fields[f];
        if (column_is_zero(field, rows, zero_row))
            continue;
        pack_name(packer, field->name);
        if (field->kind == SCHEMA_NESTED && field->shape == SCHEMA_SINGLE)
            pack_columns(
                packer, field->nested(),
                (struct rows){rows.first + field->offset_bytes, rows.stride_bytes, rows.count});
        else
            pack_column(packer, field, rows);
    }
    free(zero_row);
}

static void pack_table(msgpack_packer *packer, const struct schema_field *field, const void *record)
{
    struct rows rows = {field_item(field, record, 0), field->item_bytes,
                        field_count(field, record)};
    msgpack_pack_map(packer, 2);
    pack_name(packer, "rows");
    msgpack_pack_uint32(packer, rows.count);
    pack_name(packer, "columns");
    pack_columns(packer, field->nested(), rows);
}

static void pack_record(msgpack_packer *packer, const struct schema *schema, const void *record)
{
    const struct output *output = packer->data;
    msgpack_pack_map(packer, schema->field_count);
    for (uint32_t f = 0; f < schema->field_count; f++) {
        const struct schema_field *field = &schema->fields[f];
        pack_name(packer, field->name);
        if (output->tables && field_is_table(field) && field_count(field, record) > 0)
            pack_table(packer, field, record);
        else
            pack_field(packer, field, record);
    }
}

static size_t pack(const struct schema *schema, const void *record, struct output output)
{
    msgpack_packer packer;
    msgpack_packer_init(&packer, &output, write_output);
    pack_record(&packer, schema, record);
    return output.size_bytes;
}

size_t record_pack(const struct schema *schema, const void *record, void *out,
                   size_t capacity_bytes)
{
    return pack(schema, record, (struct output){.bytes = out, .capacity_bytes = capacity_bytes});
}

size_t record_pack_tables(const struct schema *schema, const void *record, void *out,
                          size_t capacity_bytes)
{
    return pack(schema, record,
                (struct output){.bytes = out, .capacity_bytes = capacity_bytes, .tables = true});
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

static bool fields_equal(const struct schema_field *field, const void *a, const void *b)
{
    uint32_t count = field_count(field, a);
    if (count != field_count(field, b))
        return false;
    for (uint32_t i = 0; i < count; i++)
        if (!items_equal(field, field_item(field, a, i), field_item(field, b, i)))
            return false;
    return true;
}

bool record_equal(const struct schema *schema, const void *a, const void *b)
{
    for (uint32_t f = 0; f < schema->field_count; f++)
        if (!fields_equal(&schema->fields[f], a, b))
            return false;
    return true;
}

void *record_append(void **items, uint32_t *count, size_t item_bytes)
{
    char *grown = reallocarray(*items, (size_t)*count + 1, item_bytes);
    assert(grown != NULL);
    *items = grown;
    return memset(grown + (*count)++ * item_bytes, 0, item_bytes);
}
