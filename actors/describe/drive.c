#include "actors/describe/page.h"
#include "actors/drive_state.h"

static void describe_member(struct page page, const struct member *member)
{
    static const char *const phases[] = {
        [MEMBER_LOADING_SUPERBLOCK] = "loading its superblock",
        [MEMBER_LOADING_REGIONS] = "loading its regions",
        [MEMBER_LOADING_EXTENTS] = "loading its extents",
        [MEMBER_LOADING_JOURNAL_HEADER] = "loading a journal header",
        [MEMBER_LOADING_JOURNAL_DATA] = "loading journal data",
        [MEMBER_DAMAGED] = "damaged",
        [MEMBER_CREATING_MARKS] = "creating its marks",
        [MEMBER_CREATING_SUPERBLOCK] = "creating its superblock",
        [MEMBER_CREATING_LABEL] = "entering the label",
        [MEMBER_RENEWING_SUPERBLOCK] = "renewing its superblock",
        [MEMBER_RENEWING_JOURNAL] = "renewing its journal",
        [MEMBER_RENEWING_MARKS] = "renewing its marks",
        [MEMBER_NOTING] = "noting bad blocks",
        [MEMBER_READY] = "ready",
        [MEMBER_FENCING] = "fencing",
        [MEMBER_GROWING_LABEL] = "taking more segments",
        [MEMBER_GROWING_MARKS] = "growing its maps",
        [MEMBER_STAMPING] = "stamping",
        [MEMBER_RECORDING] = "recording a state",
        [MEMBER_UNLISTING] = "leaving the label",
    };
    const struct volume_state *state = &member->superblock.state;
    page_line(page, "member in slot %u: %s%s", member->slot, NAME_OF(phases, member->phase),
              member->erasing ? ", being erased" : "");
    if (member->phase == MEMBER_LOADING_SUPERBLOCK || member->phase == MEMBER_DAMAGED)
        return;
    page = page_indented(page);
    page_line(page, "volume: %s role=%u bad_blocks=%s", state->spec.name, member->role,
              yes_or_no(bad_blocks_any(&member->superblock.bad)));
    page_line(page, "fence: epoch=%" PRIu64 " owner=%u attached=%s", member->fence_epoch,
              member->fence_owner, yes_or_no(member->token != 0));
    page_line(page, "state: epoch=%" PRIu64 " stamp=%u floor=%u journalled=%s stale=%s",
              state->epoch, state->stamp, state->floor, yes_or_no(state->journalled),
              ROLES_TEXT(state_stale_members(state)));
    page_line(page, "requests: active=%u blocked=%u clearing=%u controls=%u",
              member->requests_active, member->blocked.count, member->clearing.count,
              member->controls.count);
}

static void describe_request(struct page page, const void *item)
{
    static const char *const steps[] = {
        [REQUEST_QUEUED] = "queued",
        [REQUEST_READING] = "reading",
        [REQUEST_TESTING] = "testing the device",
        [REQUEST_REREADING] = "reading again",
        [REQUEST_LOGGING] = "logging",
        [REQUEST_FETCHING] = "fetching a journal record",
        [REQUEST_CLEARING] = "clearing an extent",
        [REQUEST_WRITING] = "writing",
    };
    const struct drive_request *request = item;
    page_line(page, "%s, from %s: %s", COMMAND_TEXT(COMMANDS_MEMBER, &request->command),
              ACTOR_TEXT(request->from), NAME_OF(steps, request->step));
}

void describe_drive(struct page page)
{
    static const char *const phases[] = {
        [DRIVE_IDLE] = "idle",           [DRIVE_LOADING_LABEL] = "loading its label",
        [DRIVE_LABELLING] = "labelling", [DRIVE_LOADING_MEMBERS] = "loading its members",
        [DRIVE_SERVING] = "serving",     [DRIVE_FAULTY] = "faulty",
    };
    const struct drive *drive = (const struct drive *)page.actor;
    page_line(page, "drive: %s index=%u size_bytes=%" PRIu64, drive->setup.name, drive->index,
              drive->setup.size_bytes);
    page_line(page, "phase: %s", NAME_OF(phases, drive->phase));
    page_line(page, "fault: %s", drive_fault_name(drive->reported.fault));
    page_line(page, "device: operations=%u admitted_bytes=%" PRIu64 " unadmitted=%u",
              drive->in_flight.count, drive->admitted_bytes, drive->unadmitted.count);
    for (uint32_t slot = 0; slot < DRIVE_MEMBERS_MAX; slot++)
        if (drive->members[slot] != NULL)
            describe_member(page, drive->members[slot]);
    page_slab(page, "requests", &drive->requests, describe_request);
}
