#include "tools/sim/observer.h"

#include "actors/send.h"
#include "proto/codec.h"
#include "proto/print.h"
#include "tools/replay/recording.h"
#include "tools/sim/watch.h"

#include <inttypes.h>

enum {
    MESSAGE_TEXT_BYTES = 1024,
};

/* One multiplication per word, as every message passes through here. */
static uint64_t digest_word(uint64_t digest, uint64_t word)
{
    digest = (digest + word) * UINT64_C(0x9e3779b97f4a7c15);
    return digest ^ digest >> 32;
}

static uint64_t digest_message(uint64_t digest, uint64_t now_ns, const struct schema *schema,
                               const struct message *message)
{
    digest = digest_word(digest, now_ns);
    digest = digest_word(digest, message->to + 3 * message->from + message->type);
    if (schema != NULL)
        return digest_word(digest, message_hash(message));
    const struct event *event = message_event(message);
    return digest_word(digest_word(digest, event->tag), (uint64_t)event->result);
}

static void check_codec(struct world *world, const struct schema *schema, const void *body)
{
    uint8_t packed[MESSAGE_TEXT_BYTES];
    struct message copy;
    struct problem problem;
    size_t size_bytes = record_pack(schema, body, packed, sizeof(packed));
    assert(size_bytes <= sizeof(packed));
    if (!record_unpack(schema, copy.body, packed, size_bytes, &problem))
        world_fail(world, "a message does not survive its codec: %s", problem.text);
    else if (!record_equal(schema, copy.body, body))
        world_fail(world, "a %s message changes in its codec", schema->name);
}

static void tell_message(const struct world *world, const struct actor *actor,
                         const struct schema *schema, const struct message *message)
{
    static const char *const events[EVENT_TYPE_LIMIT] = {[EVENT_TIMER] = "timer",
                                                         [EVENT_COMPLETION] = "completion",
                                                         [EVENT_BUFFER] = "buffer",
                                                         [EVENT_TURN_END] = "turn_end"};
    char text[MESSAGE_TEXT_BYTES];
    if (schema != NULL)
        record_print(schema, message->body, text, sizeof(text));
    else
        (void)snprintf(text, sizeof(text), "%s{tag=%" PRIu64 " result=%" PRId64 "}",
                       events[message->type], message_event(message)->tag,
                       message_event(message)->result);
    world_tell(world, "    %s/%u %s#%" PRIu64 " <- %s",
               sim_machine_name(sim_machine_of(actor->core)), actor->core->index,
               actor->class->name, actor->id >> 32, text);
}

/* The actor must run on a node. */
static struct world_node *node_of(struct world *world, const struct actor *actor)
{
    uint32_t node = 0;
    while (world->machines[node] != sim_machine_of(actor->core))
        node++;
    return &world->nodes[node];
}

/* The latest report on the actor's node from that volume or destination of the world's, or NULL. */
static struct volume_report *report_of(struct world *world, const struct actor *actor,
                                       uint32_t nsid)
{
    uint32_t migrating = lineage_volume_of(world, nsid);
    struct world_node *node = node_of(world, actor);
    if (nsid - 1 < world->shape.volumes)
        return &node->reports[nsid - 1];
    return migrating != EVERY ? &node->destinations[migrating].report : NULL;
}

static uint32_t volume_of(const struct world *world, uint32_t nsid)
{
    return nsid <= world->shape.volumes ? nsid - 1 : lineage_volume_of(world, nsid);
}

static const char *suffix_of(const struct world *world, uint32_t nsid)
{
    return nsid <= world->shape.volumes ? "" : "'s destination";
}

static void note_report(struct world *world, const struct actor *actor,
                        const struct volume_report *report)
{
    struct volume_report *known = report_of(world, actor, report->nsid);
    if (known == NULL)
        return;
    bool changed = known->health != report->health || known->wait != report->wait ||
                   known->epoch != report->epoch || known->revision != report->revision;
    uint32_t volume = volume_of(world, report->nsid);
    bool shown = report->nsid == volume + 1;
    /* A volume may turn from degraded to online while it is still mending, but from no other. */
    if (shown && report->health == VOLUME_ONLINE && known->health != VOLUME_ONLINE &&
        known->health != VOLUME_DEGRADED)
        world->just_mended |= 1U << volume;
    *known = *report;
    lineage_note_reports(world, volume, node_of(world, actor));
    sim_interrupt(world->sim);
    if (!changed)
        return;
    bool waits = report->wait != WAIT_NONE;
    world_tell(world, "  vol%u%s is %s on %s, epoch %" PRIu64 "%s%s", volume + 1,
               suffix_of(world, report->nsid), volume_health_name(report->health),
               sim_machine_name(sim_machine_of(actor->core)), report->epoch, waits ? ": " : "",
               waits ? volume_wait_name(report->wait) : "");
    world->transitions |= 1U << volume;
}

static void note_end(struct world *world, const struct actor *actor,
                     const struct volume_ended *ended)
{
    struct volume_report *known = report_of(world, actor, ended->nsid);
    if (known == NULL)
        return;
    *known = (struct volume_report){0};
    world_tell(world, "  vol%u%s %s %s", volume_of(world, ended->nsid) + 1,
               suffix_of(world, ended->nsid),
               ended->fenced_epoch != 0 ? "is fenced off on" : "is released by",
               sim_machine_name(sim_machine_of(actor->core)));
}

void observe_message(void *context, const struct actor *actor, const struct message *message)
{
    struct world *world = context;
    const struct schema *schema = message_schema(message->type);
    world->outcome->messages++;
    world->outcome->digest =
        digest_message(world->outcome->digest, sim_now_ns(world->sim), schema, message);
    if (schema != NULL && world->shape.through_codec)
        check_codec(world, schema, message->body);
    if (world->options->messages)
        tell_message(world, actor, schema, message);
    /* So the world knows each map before any actor but the one that has it from the store. */
    if (world_map_is_stale(world))
        sim_interrupt(world->sim);
    watch_message(world, actor, message);
    scraper_observe(world, actor, message);
    if (message->type == MESSAGE_volume_report)
        note_report(world, actor, BODY(message, volume_report));
    else if (message->type == MESSAGE_volume_ended)
        note_end(world, actor, BODY(message, volume_ended));
}

void observe_log(void *context, const struct core *core, enum log_level level, const char *text)
{
    static const char *const levels[] = {"error", "warning", "info", "debug"};
    world_tell(context, "    %s %s: %s", sim_machine_name(sim_machine_of(core)), levels[level],
               text);
}
