#include "proto/field.h"
#include "raid/pages.h"
#include "raid/seal.h"
#include "tests/fuzz/fuzz.h"

enum {
    CHANGES_MAX = 4,
    DAMAGE_ONE_IN = 8, /* packed records, most of which it makes unreadable */
};

static void take(struct input *input, void *out, size_t bytes)
{
    size_t left_bytes = MIN(bytes, input->bytes);
    memset(out, 0, bytes);
    memcpy(out, input->data, left_bytes);
    input->data += left_bytes;
    input->bytes -= left_bytes;
}

uint32_t input_choice(struct input *input, size_t count)
{
    uint32_t value = 0;
    take(input, &value, count <= 1 << 8 ? 1 : count <= 1 << 16 ? 2 : sizeof(value));
    return (uint32_t)(value % count);
}

uint64_t input_number(struct input *input)
{
    uint64_t value = 0;
    switch (input_choice(input, 5)) {
    case 0:
        return input_choice(input, 256);
    case 1:
        value = UINT64_C(1) << input_choice(input, 64);
        return value + 1 - input_choice(input, 4);
    case 2:
        return input_choice(input, 256) * UINT64_C(512);
    case 3:
        return UINT64_MAX - input_choice(input, 256);
    default:
        take(input, &value, sizeof(value));
        return value;
    }
}

size_t input_bytes(struct input *input, void *out, size_t capacity_bytes)
{
    size_t bytes = input_choice(input, MIN(capacity_bytes + 1, 256));
    take(input, out, bytes);
    return bytes;
}

void input_damage(struct input *input, void *data, size_t bytes)
{
    for (uint32_t left = input_choice(input, CHANGES_MAX); left > 0 && bytes > 0; left--) {
        size_t width_bytes = (size_t)1 << input_choice(input, 4);
        size_t offset_bytes = input_choice(input, bytes) / width_bytes * width_bytes;
        uint64_t value = input_number(input);
        memcpy((uint8_t *)data + offset_bytes, &value, MIN(width_bytes, bytes - offset_bytes));
    }
}

static void edit_text(struct input *input, char *text, size_t capacity_bytes)
{
    size_t length = strlen(text);
    uint32_t how = input_choice(input, 3);
    if (how == 0 && length > 0) { /* node1 becomes node2 */
        char *letter = &text[length - 1 - input_choice(input, length)];
        *letter = (char)(*letter + 1 + input_choice(input, 255));
    } else if (how == 1) {
        memset(text, 'a', capacity_bytes - 1);
    } else {
        memset(text, 0, capacity_bytes);
        input_bytes(input, text, capacity_bytes - 1);
    }
}

static void edit_field(struct input *input, const struct schema *schema, void *record);

static void edit_item(struct input *input, const struct schema_field *field, void *item)
{
    uint64_t value = 0;
    switch (field->kind) {
    case SCHEMA_NESTED:
        edit_field(input, field->nested(), item);
        return;
    case SCHEMA_TEXT:
        edit_text(input, item, field->item_bytes);
        return;
    case SCHEMA_UUID:
    case SCHEMA_BYTES:
        input_damage(input, item, field->item_bytes);
        return;
    case SCHEMA_BOOL:
        value = !field_unsigned(field, item);
        break;
    case SCHEMA_CHOICE:
        value = input_choice(input, field->choices()->count);
        break;
    default:
        value = input_choice(input, 2) * field_unsigned(field, item);
        value += input_number(input);
    }
    memcpy(item, &value, field->item_bytes);
}

static uint32_t *count_of(const struct schema_field *field, void *record)
{
    return (uint32_t *)((char *)record + field->count_offset_bytes);
}

/* By a copy of its last item, if it has one. */
static void lengthen(const struct schema_field *field, void *record)
{
    uint32_t *count = count_of(field, record);
    if (field->shape == SCHEMA_HEAP)
        record_append((void **)((char *)record + field->offset_bytes), count, field->item_bytes);
    else
        memset(field_item(field, record, (*count)++), 0, field->item_bytes);
    if (*count == 1)
        return;
    char *item = field_item(field, record, *count - 1);
    if (field->kind == SCHEMA_NESTED)
        record_copy(field->nested(), item, item - field->item_bytes);
    else
        memcpy(item, item - field->item_bytes, field->item_bytes);
}

static void shorten(const struct schema_field *field, void *record)
{
    uint32_t last = --*count_of(field, record);
    if (field->kind == SCHEMA_NESTED)
        record_free(field->nested(), field_item(field, record, last));
}

static void edit_field(struct input *input, const struct schema *schema, void *record)
{
    const struct schema_field *field = &schema->fields[input_choice(input, schema->field_count)];
    uint32_t count = field_count(field, record);
    uint32_t how = field->shape == SCHEMA_SINGLE ? 0 : input_choice(input, 6);
    if (count == 0 || (how == 4 && count < field->count_max))
        lengthen(field, record);
    else if (how == 5)
        shorten(field, record);
    else
        edit_item(input, field, field_item(field, record, input_choice(input, count)));
}

void input_edit(struct input *input, const struct schema *schema, void *record)
{
    for (uint32_t left = input_choice(input, CHANGES_MAX); left > 0; left--)
        edit_field(input, schema, record);
}

static bool wants_damage(struct input *input)
{
    return input_choice(input, DAMAGE_ONE_IN) == DAMAGE_ONE_IN - 1;
}

size_t input_pack(struct input *input, const struct schema *schema, void *record, void *out,
                  size_t capacity_bytes)
{
    input_edit(input, schema, record);
    size_t bytes = record_pack(schema, record, out, capacity_bytes);
    if (bytes > capacity_bytes)
        return 0;
    if (!wants_damage(input))
        return bytes;
    input_damage(input, out, bytes);
    if (input_choice(input, 2) == 0)
        return bytes;
    bytes = input_choice(input, bytes);
    return bytes + input_bytes(input, (uint8_t *)out + bytes, capacity_bytes - bytes);
}

size_t input_seal(struct input *input, const struct schema *schema, void *record, void *out,
                  size_t capacity_bytes)
{
    struct seal *seal = out;
    size_t room_bytes = capacity_bytes - sizeof(*seal);
    if (sealed_bytes(schema, record) > capacity_bytes)
        return 0;
    seal_write(schema, record, UINT32_MAX, out, capacity_bytes);
    size_t record_bytes = input_pack(input, schema, record, seal + 1, room_bytes);
    seal->record_bytes = (uint32_t)record_bytes;
    if (wants_damage(input))
        input_damage(input, seal, sizeof(*seal));
    if (seal->record_bytes <= room_bytes)
        seal->checksum =
            checksum(UINT32_MAX, (char *)seal + offsetof(struct seal, version),
                     sizeof(*seal) - offsetof(struct seal, version) + seal->record_bytes);
    return sizeof(*seal) + record_bytes;
}
