#include "tools/debugger/filter.h"

#include "actors/describe/page.h"
#include "tools/braid/hint.h"
#include "tools/units.h"

static bool is_node(const struct overview *overview, const char *name)
{
    for (uint32_t i = 0; i < overview->node_count; i++)
        if (strcmp(overview->nodes[i].name, name) == 0)
            return true;
    return false;
}

#define CLASS_NAME(class) #class,

static bool is_class(const char *name)
{
    static const char *const classes[] = {DESCRIBED_CLASSES(CLASS_NAME)};
    for (size_t i = 0; i < COUNT_OF(classes); i++)
        if (strcmp(classes[i], name) == 0)
            return true;
    return false;
}

static bool is_id(const char *text)
{
    size_t core_digits = strspn(text + 1, "0123456789");
    const char *dot = text + 1 + core_digits;
    return core_digits > 0 && *dot == '.' && dot[1] != '\0' &&
           dot[1 + strspn(dot + 1, "0123456789")] == '\0' && strlen(text) < ACTOR_TEXT_BYTES;
}

bool actor_pattern_parse(const struct overview *overview, const char *text,
                         struct actor_pattern *pattern, struct problem *problem)
{
    *pattern = (struct actor_pattern){0};
    if (!is_class(text) && is_node(overview, text)) {
        snprintf(pattern->node, NAME_BYTES, "%s", text);
        return true;
    }
    const char *slash = strchr(text, '/');
    const char *class = slash != NULL ? slash + 1 : text;
    const char *id = class + strcspn(class, "@");
    snprintf(pattern->node, NAME_BYTES, "%.*s", slash != NULL ? (int)(slash - text) : 0, text);
    snprintf(pattern->class, NAME_BYTES, "%.*s", (int)(id - class), class);
    snprintf(pattern->id, ACTOR_TEXT_BYTES, "%s", id);
    if (slash != NULL && !is_node(overview, pattern->node))
        return refuse(problem, "found '%s'; expected a node of the trace", pattern->node);
    if ((class != id && !is_class(pattern->class)) || (*id != '\0' && !is_id(id)))
        return refuse(problem,
                      "found '%.64s'; expected an actor, such as shard, node1/drive or "
                      "node1/@0.12, as `actors` lists them",
                      text);
    return true;
}

static bool part_matches(const char *part, const char *text)
{
    return part[0] == '\0' || strcmp(part, text) == 0;
}

bool actor_pattern_matches(const struct actor_pattern *pattern, const struct party *party)
{
    return part_matches(pattern->node, party->node) && part_matches(pattern->class, party->class) &&
           (pattern->id[0] == '\0' || strcmp(pattern->id, ACTOR_TEXT(party->id)) == 0);
}

static bool type_parse(const char *text, uint32_t *type, struct problem *problem)
{
    struct hint hint = {.typed = text};
    for (*type = 0; *type < MESSAGE_TYPE_LIMIT; ++*type) {
        const char *name = message_type_name(*type);
        if (name != NULL && strcmp(name, text) == 0)
            return true;
        if (name != NULL)
            hint_consider(&hint, name);
    }
    return refuse(problem, "found '%.64s'; expected a message type, such as %s", text,
                  hint.best != NULL ? hint.best : "volume_request");
}

static bool block_parse(const struct overview *overview, const char *volume, const char *block,
                        struct filter *filter, struct problem *problem)
{
    uint64_t blocks = 0;
    for (uint32_t nsid = 1; nsid <= VOLUMES_MAX; nsid++) {
        const struct known_volume *known = &overview->volumes[nsid];
        if (strcmp(known->name, volume) == 0)
            blocks = MAX(blocks, known->size_bytes / known->block_bytes);
    }
    if (blocks == 0)
        return refuse(problem, "found '%.64s'; expected a volume of the trace", volume);
    if (!number_parse(block, &filter->block, problem) || filter->block >= blocks)
        return refuse(problem, "found '%.64s'; expected a block from 0 to %" PRIu64, block,
                      blocks - 1);
    snprintf(filter->volume, NAME_BYTES, "%s", volume);
    return true;
}

bool filter_parse(const struct overview *overview, char *const *words, struct filter *filter,
                  struct problem *problem)
{
    uint32_t count = 0;
    while (words[count] != NULL)
        count++;
    *filter = (struct filter){.kind = FILTER_ACTOR};
    if (count == 2 && strcmp(words[0], "actor") == 0)
        return actor_pattern_parse(overview, words[1], &filter->actor, problem);
    filter->kind = FILTER_MESSAGE;
    if (count == 2 && strcmp(words[0], "message") == 0)
        return type_parse(words[1], &filter->type, problem);
    filter->kind = FILTER_BLOCK;
    if (count == 3 && strcmp(words[0], "block") == 0)
        return block_parse(overview, words[1], words[2], filter, problem);
    return refuse(problem, "expected actor ACTOR, message TYPE or block VOLUME BLOCK");
}

static bool block_matches(const struct overview *overview, const struct filter *filter,
                          const struct step *step)
{
    uint32_t nsid = step->state != NULL ? request_nsid(step->state, &step->message) : 0;
    const struct known_volume *known = &overview->volumes[nsid <= VOLUMES_MAX ? nsid : 0];
    return strcmp(known->name, filter->volume) == 0 &&
           request_touches(
               step->state, &step->message,
               (struct volume_block){nsid, filter->block * known->block_bytes, known->block_bytes});
}

bool filter_matches(const struct overview *overview, const struct filter *filter,
                    const struct step *step)
{
    if (filter->kind == FILTER_ACTOR)
        return actor_pattern_matches(&filter->actor, &step->actor);
    if (filter->kind == FILTER_MESSAGE)
        return step->message.type == filter->type;
    return block_matches(overview, filter, step);
}

const char *filter_text(const struct filter *filter, char text[MESSAGE_TEXT_BYTES])
{
    const struct actor_pattern *actor = &filter->actor;
    if (filter->kind == FILTER_ACTOR)
        snprintf(text, MESSAGE_TEXT_BYTES, "actor %s%s%s%s", actor->node,
                 actor->node[0] != '\0' ? "/" : "", actor->class, actor->id);
    else if (filter->kind == FILTER_MESSAGE)
        snprintf(text, MESSAGE_TEXT_BYTES, "message %s", message_type_name(filter->type));
    else
        snprintf(text, MESSAGE_TEXT_BYTES, "block %s %" PRIu64, filter->volume, filter->block);
    return text;
}
