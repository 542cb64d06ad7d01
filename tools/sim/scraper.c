#include "tools/sim/scraper.h"

#include "actors/boot.h"
#include "actors/send.h"
#include "reactor/coverage.h"
#include "tools/sim/errand.h"

#include <inttypes.h>

struct scraper {
    struct actor actor;
    struct world *world;
    uint32_t node;
    struct shard_counts at_start;
    struct endpoint endpoint;
    struct operation operation;
    struct iovec vector;
    struct sheet *answer;
    struct sheet own_answer;
    char room[16384];
};

void scraper_listen(struct world *world, uint32_t node, struct node_setup *setup)
{
    struct shard_counts *counts = &world->nodes[node].counts;
    *counts = (struct shard_counts){.life = counts->life + 1};
    struct problem ignored;
    (void)address_parse(setup->frontend.ports[0].address, &world->nodes[node].metrics_address,
                        &ignored);
    setup->metrics.count = 1;
    setup->metrics.ports[0].listener = sim_listen(world->machines[node], SIM_METRICS_PORT);
}

static bool is_a(const struct actor *actor, const char *class)
{
    return actor != NULL && strcmp(actor->class->name, class) == 0;
}

static struct shard_counts *counts_of(struct world *world, const struct actor *actor)
{
    uint32_t node = 0;
    while (world->machines[node] != sim_machine_of(actor->core))
        node++;
    return &world->nodes[node].counts;
}

void scraper_observe(struct world *world, const struct actor *actor, const struct message *message)
{
    if (message->type == MESSAGE_volume_request && is_a(actor, "shard") &&
        lineage_volume_of(world, BODY(message, volume_request)->nsid) == EVERY) {
        enum volume_operation operation = BODY(message, volume_request)->operation;
        bool io = operation == VOLUME_READ || operation == VOLUME_WRITE ||
                  operation == VOLUME_ZERO || operation == VOLUME_DEALLOCATE;
        counts_of(world, actor)->io_asked += io;
        counts_of(world, actor)->others_asked += !io;
    } else if (message->type == MESSAGE_io_done && is_a(actor, "path") &&
               is_a(core_find_actor(actor->core, message->from), "shard")) {
        bool comes_again = BODY(message, io_done)->status == STATUS_RESUBMIT;
        counts_of(world, actor)->io_asked -= comes_again;
        counts_of(world, actor)->answered += !comes_again;
    }
}

char *page_of_answer(const struct sheet *answer)
{
    static const char ok[] = "HTTP/1.1 200 ";
    if (answer->bytes < strlen(ok) || memcmp(answer->text, ok, strlen(ok)) != 0)
        return NULL;
    char *page = strndup(answer->text, answer->bytes);
    char *end = page;
    for (char *at = strstr(page, "\r\n\r\n"); at != NULL;) {
        const char *start = at;
        size_t bytes = strtoul(start, &at, 16);
        if (at == start || strnlen(at, bytes + 4) < bytes + 4 ||
            strncmp(at + 2 + bytes, "\r\n", 2) != 0)
            break;
        if (bytes == 0) {
            *end = '\0';
            return page;
        }
        end = (char *)memmove(end, at + 2, bytes) + bytes;
        at += 2 + bytes;
    }
    free(page);
    return NULL;
}

double page_sum(const char *page, const char *prefix)
{
    double sum = 0;
    for (const char *end; (end = strchr(page, '\n')) != NULL; page = end + 1)
        if (strncmp(page, prefix, strlen(prefix)) == 0)
            sum += strtod(memrchr(page, ' ', (size_t)(end - page)), NULL);
    return sum;
}

static void check_page(const struct scraper *scraper)
{
    const struct shard_counts *before = &scraper->at_start;
    const struct shard_counts *now = &scraper->world->nodes[scraper->node].counts;
    char *page = page_of_answer(scraper->answer);
    if (page != NULL && now->life == before->life) {
        COVER("page of metrics checked");
        uint64_t counted = (uint64_t)page_sum(page, "braid_volume_io_total{");
        uint64_t timed = (uint64_t)page_sum(page, "braid_volume_io_duration_seconds_count{");
        uint64_t least = before->answered - MIN(before->answered, before->others_asked);
        world_tell(scraper->world, "  node%u counts %" PRIu64 " commands", scraper->node + 1,
                   counted);
        if (counted < least || counted > now->io_asked || timed != counted)
            world_refute(scraper->world, CHECK_HEALING,
                         "node%u's metrics count %" PRIu64 " commands and time %" PRIu64
                         ", but it has answered from %" PRIu64 " to %" PRIu64,
                         scraper->node + 1, counted, timed, least, now->io_asked);
    }
    free(page);
}

static void handle(struct actor *actor, const struct message *message)
{
    struct scraper *scraper = (struct scraper *)actor;
    struct operation *operation = &scraper->operation;
    int64_t result = message_event(message)->result;
    if (result < 0 || (result == 0 && operation->kind != OPERATION_CONNECT)) {
        if (scraper->answer == &scraper->own_answer)
            check_page(scraper);
        seam_close_stream(actor, operation->handle);
        actor_exit(actor);
        return;
    }
    if (operation->kind == OPERATION_RECEIVE) {
        sheet_add(scraper->answer, scraper->room, (size_t)result);
    } else if ((size_t)result < scraper->vector.iov_len) {
        operation->kind = OPERATION_SEND;
        scraper->vector = (struct iovec){(char *)scraper->vector.iov_base + result,
                                         scraper->vector.iov_len - (size_t)result};
    } else {
        operation->kind = OPERATION_RECEIVE;
        scraper->vector = (struct iovec){scraper->room, sizeof(scraper->room)};
    }
    seam_submit(actor, operation);
}

static void destroy(struct actor *actor)
{
    free(((struct scraper *)actor)->own_answer.text);
}

actor_id scraper_spawn(struct world *world, uint32_t node, const char *request,
                       size_t request_bytes, struct sheet *answer)
{
    static const struct actor_class class = {"scraper", sizeof(struct scraper), handle, destroy};
    struct scraper *scraper = actor_spawn(world->operator_core, &class);
    scraper->world = world;
    scraper->node = node;
    scraper->at_start = world->nodes[node].counts;
    scraper->answer = answer != NULL ? answer : &scraper->own_answer;
    scraper->vector = (struct iovec){(void *)request, request_bytes};
    scraper->endpoint.port = SIM_METRICS_PORT;
    (void)snprintf(scraper->endpoint.host, sizeof(scraper->endpoint.host), "%s",
                   world->nodes[node].metrics_address.host);
    scraper->operation = (struct operation){
        .kind = OPERATION_CONNECT,
        .handle = seam_open_stream(&scraper->actor, &scraper->endpoint),
        .endpoint = &scraper->endpoint,
        .vectors = &scraper->vector,
        .vector_count = 1,
    };
    seam_submit(&scraper->actor, &scraper->operation);
    return scraper->actor.id;
}

void scraper_apply(struct world *world, uint32_t node)
{
    scraper_spawn(world, node, SCRAPER_REQUEST, strlen(SCRAPER_REQUEST), NULL);
    errand_send(world, node, &(struct admin_request){.command = ADMIN_TRAFFIC});
}
