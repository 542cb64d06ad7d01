#include "proto/print.h"

#include "proto/field.h"

#include <json.h>
#include <stdlib.h>

static const char REPLACEMENT[] = "\xef\xbf\xbd"; /* U+FFFD */

/* The bytes in the UTF-8 character that starts `text`, or 0 if none does. */
static size_t character_bytes(const uint8_t *text, size_t size_bytes)
{
    static const uint32_t lowest[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    if (text[0] < 0x80)
        return 1;
    size_t bytes = text[0] >= 0xf0 ? 4 : text[0] >= 0xe0 ? 3 : 2;
    if (text[0] < 0xc0 || text[0] > 0xf4 || bytes > size_bytes)
        return 0;
    uint32_t code = text[0] & 0x7fU >> bytes;
    for (size_t i = 1; i < bytes; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (text[i] & 0x3f);
    }
    bool surrogate = code >= 0xd800 && code <= 0xdfff;
    return code < lowest[bytes] || code > 0x10ffff || surrogate ? 0 : bytes;
}

static struct json_object *text_to_json(const uint8_t *text, size_t size_bytes)
{
    char *clean = malloc(size_bytes * strlen(REPLACEMENT) + 1);
    assert(clean != NULL);
    char *end = clean;
    for (size_t i = 0; i < size_bytes;) {
        size_t bytes = character_bytes(text + i, size_bytes - i);
        end = bytes > 0 ? mempcpy(end, text + i, bytes) : stpcpy(end, REPLACEMENT);
        i += bytes > 0 ? bytes : 1;
    }
    struct json_object *json = json_object_new_string_len(clean, (int)(end - clean));
    free(clean);
    return json;
}

static struct json_object *bytes_to_json(const uint8_t *bytes, size_t size_bytes)
{
    static const char digits[] = "0123456789abcdef";
    char *hex = malloc(2 * size_bytes);
    assert(hex != NULL);
    for (size_t i = 0; i < size_bytes; i++) {
        hex[2 * i] = digits[bytes[i] >> 4];
        hex[2 * i + 1] = digits[bytes[i] & 0xf];
    }
    struct json_object *json = json_object_new_string_len(hex, (int)(2 * size_bytes));
    free(hex);
    return json;
}

static struct json_object *item_to_json(const struct schema_field *field, const void *item)
{
    char uuid[UUID_TEXT_BYTES];
    switch (field->kind) {
    case SCHEMA_UNSIGNED:
        return json_object_new_uint64(field_unsigned(field, item));
    case SCHEMA_SIGNED:
        return json_object_new_int64(field_signed(field, item));
    case SCHEMA_BOOL:
        return json_object_new_boolean(*(const bool *)item);
    case SCHEMA_UUID:
        return json_object_new_string(uuid_format(item, uuid));
    case SCHEMA_TEXT:
        return text_to_json(item, field_text_bytes(field, item));
    case SCHEMA_BYTES:
        return bytes_to_json(item, field->item_bytes);
    case SCHEMA_CHOICE:
        return json_object_new_string(field_choice(field, item));
    case SCHEMA_NESTED:
        break;
    }
    return record_to_json(field->nested(), item);
}

static struct json_object *field_to_json(const struct schema_field *field, const void *record)
{
    if (field->shape == SCHEMA_SINGLE)
        return item_to_json(field, field_item(field, record, 0));
    struct json_object *array = json_object_new_array();
    for (uint32_t i = 0; i < field_count(field, record); i++)
        json_object_array_add(array, item_to_json(field, field_item(field, record, i)));
    return array;
}

struct json_object *record_to_json(const struct schema *schema, const void *record)
{
    struct json_object *object = json_object_new_object();
    for (uint32_t f = 0; f < schema->field_count; f++)
        json_object_object_add(object, schema->fields[f].name,
                               field_to_json(&schema->fields[f], record));
    return object;
}

struct line {
    char *text;
    size_t capacity_bytes;
    size_t size_bytes;
    bool full;
};

/* Cuts only between characters. */
static void append(struct line *line, const char *text)
{
    size_t bytes = line->full ? 0 : strlen(text);
    if (line->size_bytes + bytes >= line->capacity_bytes) {
        line->full = true;
        bytes = line->capacity_bytes - 1 - line->size_bytes;
        while (bytes > 0 && (text[bytes] & 0xc0) == 0x80)
            bytes--;
    }
    memcpy(line->text + line->size_bytes, text, bytes);
    line->size_bytes += bytes;
    line->text[line->size_bytes] = '\0';
}

static void print_fields(struct line *line, const struct schema *schema, const void *record);

static void print_item(struct line *line, const struct schema_field *field, const void *item)
{
    if (field->kind == SCHEMA_NESTED) {
        print_fields(line, field->nested(), item);
        return;
    }
    /* Only text needs JSON's quotes and escapes to stay on its line and in its field. */
    struct json_object *json = item_to_json(field, item);
    append(line, field->kind == SCHEMA_TEXT
                     ? json_object_to_json_string_ext(json, JSON_C_TO_STRING_NOSLASHESCAPE)
                     : json_object_get_string(json));
    json_object_put(json);
}

static void print_fields(struct line *line, const struct schema *schema, const void *record)
{
    append(line, "{");
    for (uint32_t f = 0; f < schema->field_count; f++) {
        const struct schema_field *field = &schema->fields[f];
        append(line, f == 0 ? "" : " ");
        append(line, field->name);
        append(line, field->shape == SCHEMA_SINGLE ? "=" : "=[");
        for (uint32_t i = 0; i < field_count(field, record) && !line->full; i++) {
            append(line, i == 0 ? "" : " ");
            print_item(line, field, field_item(field, record, i));
        }
        append(line, field->shape == SCHEMA_SINGLE ? "" : "]");
    }
    append(line, "}");
}

const char *record_print(const struct schema *schema, const void *record, char *text,
                         size_t capacity_bytes)
{
    assert(capacity_bytes > 0);
    struct line line = {.text = text, .capacity_bytes = capacity_bytes};
    append(&line, schema->name);
    print_fields(&line, schema, record);
    return text;
}
