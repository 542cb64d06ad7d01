/*
 * A volume's reservations. The commands that have gathered are executed as one batch, and then:
 *
 *   1. every attached member stores the result;
 *   2. every shard adopts it;
 *   3. every shard finishes the writes that it had admitted, and now would not;
 *   4. the batch is answered, if the volume is serving.
 *
 * Other I/O goes on throughout. Each recovery repeats the first two before it records a state. So
 * every current member has what was last answered, or a later try that nobody has seen, and a new
 * owner may believe any one of them.
 */
#include "actors/volume_state.h"
#include "actors/witness.h"

enum {
    COMMANDS_MAX = 4 * REGISTRANTS_MAX
};

struct reservation_command {
    struct list_link link;
    uint32_t index;
    actor_id from;
    struct volume_request body;
    uint16_t status;
};

void ledger_init(struct ledger *ledger)
{
    slab_init(&ledger->commands, sizeof(struct reservation_command), COMMANDS_MAX);
}

void ledger_free(struct ledger *ledger)
{
    slab_destroy(&ledger->commands);
    reservations_free(&ledger->reservations);
}

void ledger_take_command(struct volume *volume, actor_id from, const struct volume_request *body)
{
    uint32_t index = 0;
    struct reservation_command *command = slab_take(&volume->ledger.commands, &index);
    if (command == NULL) {
        SEND(&volume->actor, from, io_done, .tag = body->tag, .status = NVME_SC_CMD_INTERRUPTED);
        return;
    }
    *command = (struct reservation_command){.index = index, .from = from, .body = *body};
    list_append(&volume->ledger.waiting, &command->link);
}

static void execute(struct volume *volume, struct reservation_command *command)
{
    struct ledger *ledger = &volume->ledger;
    const struct volume_request *body = &command->body;
    void *data = slice_data(volume->actor.core, body->data);
    if (body->operation == VOLUME_REPORT) {
        command->status = reservations_report(&ledger->reservations, body, data);
        return;
    }
    if (body->operation == VOLUME_INHERIT) {
        witness_sealed(&volume->actor, data, slice_bytes(body->data));
        bool sound = reservations_unseal(&ledger->reservations, data, slice_bytes(body->data));
        assert(sound && is_destination(volume));
        ledger->unstored = true;
        return;
    }
    struct reservation_keys keys = {0};
    memcpy(&keys, data, MIN(body->length_bytes, sizeof(keys)));
    seam_witness(&volume->actor, &keys, sizeof(keys));
    command->status = reservations_execute(&ledger->reservations, body, keys);
    if (command->status == STATUS_OK)
        ledger->unstored = ledger->untold = ledger->undrained = true;
}

static void begin_batch(struct volume *volume)
{
    LIST_EACH (command, &volume->ledger.waiting, struct reservation_command, link) {
        list_remove(&command->link);
        list_append(&volume->ledger.batch, &command->link);
        execute(volume, command);
    }
}

static void answer_all(struct volume *volume, struct list *commands)
{
    LIST_EACH (command, commands, struct reservation_command, link) {
        SEND(&volume->actor, command->from, io_done, .tag = command->body.tag,
             .status = volume->accessible ? command->status : STATUS_INACCESSIBLE);
        list_remove(&command->link);
        slab_give(&volume->ledger.commands, command->index);
    }
}

void ledger_refuse_waiting(struct volume *volume)
{
    LIST_EACH (command, &volume->ledger.waiting, struct reservation_command, link)
        command->status = STATUS_INACCESSIBLE;
    answer_all(volume, &volume->ledger.waiting);
}

slice ledger_seal(const struct volume *volume, slice buffer)
{
    size_t bytes = seal_write(reservations_schema(), &volume->ledger.reservations, 0,
                              slice_data(volume->actor.core, buffer), RESERVATIONS_BYTES);
    return slice_part(buffer, 0, (uint32_t)bytes);
}

static void load(struct volume *volume)
{
    volume->ledger.loans++;
    volume_call(volume, first_bit(volume->takeover.current),
                (struct member_command){.opcode = MEMBER_READ_RESERVATIONS},
                volume->ledger.claim.buffer, FOR_RESERVATIONS);
}

static void store(struct volume *volume)
{
    slice sealed = ledger_seal(volume, volume->ledger.claim.buffer);
    volume->ledger.unstored = false;
    EACH_BIT (slot, volume->reachable) {
        volume->ledger.loans++;
        volume_call(volume, slot, (struct member_command){.opcode = MEMBER_RECORD_RESERVATIONS},
                    sealed, FOR_RESERVATIONS);
    }
}

static void tell_shards(struct volume *volume)
{
    slice sealed = ledger_seal(volume, volume->ledger.claim.buffer);
    volume->ledger.untold = false;
    for (uint32_t core = 0; core < volume->actor.core->core_count; core++) {
        volume->ledger.loans++;
        SEND(&volume->actor, volume->shards[core], shard_reservations,
             .tag = volume_new_tag(volume, FOR_RESERVATIONS, 0), .data = sealed);
    }
    volume_report_reservations(volume);
}

static void drain_shards(struct volume *volume)
{
    volume->ledger.undrained = false;
    for (uint32_t core = 0; core < volume->actor.core->core_count; core++) {
        volume->ledger.drains++;
        SEND(&volume->actor, volume->shards[core], shard_drain,
             .tag = volume_new_tag(volume, FOR_DRAIN, 0));
    }
}

static bool is_spread(const struct ledger *ledger)
{
    return ledger->loaded && !ledger->unstored && !ledger->untold;
}

/* Not from the reserve for recoveries, as one of those holds its workspace meanwhile. */
static void spread(struct volume *volume)
{
    struct ledger *ledger = &volume->ledger;
    if (buffer_waiting(&ledger->claim) ||
        (ledger->claim.buffer == 0 && !buffer_claim(&volume->actor, &ledger->claim, RESERVE_STRIPE,
                                                    RESERVATIONS_BYTES, FOR_RESERVATIONS)))
        return;
    if (!ledger->loaded)
        load(volume);
    else if (ledger->unstored)
        store(volume);
    else
        tell_shards(volume);
}

/* Returns whether there may be another step to take at once. */
static bool serve_commands(struct volume *volume)
{
    struct ledger *ledger = &volume->ledger;
    if (ledger->undrained)
        drain_shards(volume);
    if (ledger->drains > 0)
        return false;
    answer_all(volume, &ledger->batch);
    if (!is_in_step(volume))
        begin_batch(volume);
    return ledger->batch.count > 0;
}

static bool step(struct volume *volume)
{
    struct ledger *ledger = &volume->ledger;
    bool sharing = volume->step == STEP_SHARING;
    bool serving = volume->step == STEP_SERVING;
    if (ledger->loans > 0)
        return false;
    if (!is_spread(ledger) && (serving || (sharing && !volume->step_failed))) {
        spread(volume);
        return false;
    }
    if (ledger->claim.buffer != 0 || buffer_waiting(&ledger->claim))
        buffer_drop(&ledger->claim);
    if (sharing)
        volume_step_answered(volume);
    return sharing || (serving && serve_commands(volume));
}

void ledger_advance(struct volume *volume)
{
    if (!volume->accessible) {
        answer_all(volume, &volume->ledger.batch);
        answer_all(volume, &volume->ledger.waiting);
    }
    while (step(volume))
        continue;
}

bool ledger_share(struct volume *volume)
{
    struct ledger *ledger = &volume->ledger;
    if (!volume->survey.has_reservations && reservations_are_new(&ledger->reservations))
        ledger->loaded = true;
    else
        ledger->unstored = true;
    if (is_spread(ledger))
        return false;
    volume->step = STEP_SHARING;
    volume->step_pending = 1;
    return true;
}

static bool take_loaded(struct volume *volume)
{
    struct ledger *ledger = &volume->ledger;
    void *sealed = slice_data(volume->actor.core, ledger->claim.buffer);
    witness_sealed(&volume->actor, sealed, RESERVATIONS_BYTES);
    ledger->loaded = reservations_unseal(&ledger->reservations, sealed, RESERVATIONS_BYTES);
    ledger->untold = ledger->loaded && !is_destination(volume); /* whose volume does the judging */
    return ledger->loaded;
}

void ledger_loan_returned(struct volume *volume, uint32_t slot, uint16_t status, bool in_term)
{
    struct ledger *ledger = &volume->ledger;
    ledger->loans--;
    if (status == STATUS_OK && (ledger->loaded || take_loaded(volume)))
        return;
    ledger->unstored = true;
    if (!in_term)
        return;
    volume->step_failed |= volume->step == STEP_SHARING;
    member_failed_to_answer(volume, slot, status);
}

/* Part of a write that was cut off may still be on its way, until a recovery has fenced it out. */
void ledger_shard_drained(struct volume *volume, uint16_t status)
{
    volume->ledger.drains--;
    if (status != STATUS_OK)
        volume_pause(volume);
}
