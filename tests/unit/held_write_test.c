/* Writes that wait for a limit while their host is preempted, and is then let in again. */
#include "actors/send.h"
#include "raid/reservation.h"
#include "tests/unit/node_rig.h"

enum {
    LOSER,
    WINNER,
    NSID = 2, /* the idle volume, which the world's own load leaves alone */
    WRITES = 8,
    WRITE_BYTES = 4096,
};

/* Sends commands through one host, and counts their answers. */
struct client {
    struct actor actor;
    actor_id host;
    uint32_t done;
    uint32_t conflicts;
};

static struct rig rig;

static void handle(struct actor *actor, const struct message *message)
{
    struct client *client = (struct client *)actor;
    const struct io_done *done = BODY(message, io_done);
    ck_assert_msg(done->status == STATUS_OK || done->status == STATUS_RESERVATION_CONFLICT,
                  "status 0x%x", done->status);
    client->done += done->status == STATUS_OK;
    client->conflicts += done->status == STATUS_RESERVATION_CONFLICT;
    buffer_release(actor->core, (slice)done->tag);
}

static struct client *spawn_client(uint32_t host)
{
    static const struct actor_class class = {"client", sizeof(struct client), handle, NULL};
    struct client *client = actor_spawn(rig.world->hosts[host].core, &class);
    client->host = rig.world->hosts[host].actor;
    return client;
}

static void submit(struct client *client, struct volume_request request, const void *data)
{
    request.nsid = NSID;
    request.tag = request.data =
        buffer_try_take(client->actor.core, RESERVE_FRONT, request.length_bytes);
    ck_assert(request.data != 0);
    memcpy(slice_data(client->actor.core, request.data), data, request.length_bytes);
    SEND_BODY(&client->actor, client->host, volume_request, &request);
}

static void bid(struct client *client, enum volume_operation operation, uint32_t action,
                struct reservation_keys keys)
{
    uint32_t done = client->done;
    uint32_t options = action | RESERVATION_WRITE_REGISTRANTS << RESERVATION_TYPE_SHIFT;
    submit(client,
           (struct volume_request){
               .operation = operation, .options = options, .length_bytes = sizeof(keys)},
           &keys);
    rig_run(&rig, 200 * MILLISECOND_NS);
    ck_assert_uint_eq(client->done, done + 1);
}

static void start_at_one_command_a_second(enum fabric frontend)
{
    struct shape shape = shape_from_seed(1);
    shape.hosts = 2;
    shape.volumes = shape.idle_volumes = 1;
    shape.commands = 0;
    shape.block_bytes = WRITE_BYTES;
    shape.frontend = frontend;
    rig_start_shaped(&rig, 1, shape);
    world_start_hosts(rig.world);
    struct admin_request limit = {.command = ADMIN_VOLUME_SET,
                                  .set = {.values_count = 1, .values = {{KEY_MAX_IOPS, 1}}}};
    memcpy(limit.set.name, rig.world->map.volumes[NSID - 1].spec.name, NAME_BYTES);
    ck_assert_str_eq(rig_ask(&rig, 0, &limit)->error, "");
    rig_run(&rig, 2 * SECOND_NS);
}

START_TEST(none_lands_after_a_preempt_and_abort)
{
    static const uint8_t zeroes[WRITE_BYTES];
    start_at_one_command_a_second(_i == 0 ? FABRIC_TCP : FABRIC_RDMA);
    struct client *loser = spawn_client(LOSER);
    struct client *writer = spawn_client(LOSER);
    struct client *winner = spawn_client(WINNER);
    bid(loser, VOLUME_REGISTER, NVME_RESERVATION_RREGA_REGISTER_KEY,
        (struct reservation_keys){0, 1});
    bid(winner, VOLUME_REGISTER, NVME_RESERVATION_RREGA_REGISTER_KEY,
        (struct reservation_keys){0, 2});
    bid(loser, VOLUME_ACQUIRE, NVME_RESERVATION_RACQA_ACQUIRE, (struct reservation_keys){1, 0});
    for (uint32_t i = 0; i < WRITES; i++)
        submit(writer,
               (struct volume_request){.operation = VOLUME_WRITE, .length_bytes = WRITE_BYTES},
               zeroes);
    rig_run(&rig, 1500 * MILLISECOND_NS);

    bid(winner, VOLUME_ACQUIRE, NVME_RESERVATION_RACQA_PREEMPT_AND_ABORT,
        (struct reservation_keys){2, 1});
    uint32_t landed = writer->done;
    ck_assert(landed > 0 && landed < WRITES / 2);
    bid(loser, VOLUME_REGISTER, NVME_RESERVATION_RREGA_REGISTER_KEY,
        (struct reservation_keys){0, 1});
    rig_run(&rig, WRITES * SECOND_NS);
    ck_assert_uint_eq(writer->done, landed);
    ck_assert_uint_eq(writer->conflicts, WRITES - landed);
    rig_stop(&rig);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, none_lands_after_a_preempt_and_abort, 0, 2);
}
