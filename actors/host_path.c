#include "actors/host_path.h"

#include <string.h>

#define BACKOFF_MIN_NS (20 * MILLISECOND_NS)

enum {
    TAG_RECONNECT = ASSOCIATION_TAGS,
    BLOCK_SHIFT_MIN = 9,
    BLOCK_SHIFT_MAX = 16,
    ANA_STATE_MASK = 0xf,
    NOTICES_WANTED = NVME_CTRL_OAES_NA | NVME_CTRL_OAES_ANA,
};

static bool is_ready(const struct host_path *path)
{
    return path->association.state == ASSOCIATION_READY;
}

static void ask(struct host_path *path, enum path_query query, struct nvme_command entry,
                uint32_t reply_bytes)
{
    path->querying = query;
    path->query.io =
        (struct initiator_command){.entry = entry, .data = path->reply, .data_bytes = reply_bytes};
    association_submit(&path->association, QUEUE_ADMIN, &path->query);
}

/* Reading a log also lets the controller send its next notice of that kind. */
static void ask_for_log(struct host_path *path, enum path_query query, uint8_t log, uint32_t bytes)
{
    uint32_t words_less_one = bytes / sizeof(uint32_t) - 1;
    struct nvme_command entry = {.opcode = nvme_admin_get_log_page,
                                 .nsid = NVME_NSID_ALL,
                                 .cdw10 = words_less_one << 16 | log,
                                 .cdw11 = words_less_one >> 16};
    ask(path, query, entry, bytes);
}

static void refresh(struct host_path *path)
{
    if (!is_ready(path) || path->querying != QUERY_NONE)
        return;
    if (path->namespaces_stale) {
        path->namespaces_stale = false;
        ask_for_log(path, QUERY_CHANGED_NAMESPACES, NVME_LOG_LID_CHANGED_NS,
                    sizeof(struct nvme_ns_list));
    } else if (path->ana_log_stale && path->ana_log_bytes != 0) {
        path->ana_log_stale = false;
        ask_for_log(path, QUERY_ANA_LOG, NVME_LOG_LID_ANA, path->ana_log_bytes);
    }
}

void host_path_identify(struct host_path *path, uint32_t nsid)
{
    struct nvme_command entry = {
        .opcode = nvme_admin_identify, .nsid = nsid, .cdw10 = NVME_IDENTIFY_CNS_NS};
    if (path->querying == QUERY_NONE)
        ask(path, QUERY_NAMESPACE, entry, sizeof(struct nvme_id_ns));
}

void host_path_distrust(struct host_path *path, uint32_t nsid)
{
    if (path->ana_log_bytes == 0)
        return;
    path->access[nsid] = ACCESS_NONE;
    path->ana_log_stale = true;
    refresh(path);
}

static enum access access_in(const struct nvme_ana_group_desc *group)
{
    uint8_t state = group->state & ANA_STATE_MASK;
    if (state == NVME_ANA_STATE_OPTIMIZED)
        return ACCESS_OPTIMIZED;
    return state == NVME_ANA_STATE_NONOPTIMIZED ? ACCESS_NON_OPTIMIZED : ACCESS_NONE;
}

static bool read_ana_log(struct host_path *path)
{
    const struct nvme_ana_log *log = path->reply;
    uint64_t offset_bytes = sizeof(*log);
    memset(path->access, ACCESS_NONE, sizeof(path->access));
    for (uint32_t i = 0; i < log->ngrps; i++) {
        /* A descriptor is aligned only to its namespace ids. */
        struct nvme_ana_group_desc group;
        if (offset_bytes + sizeof(group) > path->ana_log_bytes)
            return false;
        memcpy(&group, (const char *)log + offset_bytes, sizeof(group));
        const uint32_t *nsids = (const uint32_t *)log + (offset_bytes + sizeof(group)) / 4;
        offset_bytes += sizeof(group) + (uint64_t)group.nnsids * sizeof(*nsids);
        if (offset_bytes > path->ana_log_bytes)
            return false;
        for (uint32_t n = 0; n < group.nnsids; n++)
            if (nsids[n] <= VOLUMES_MAX)
                path->access[nsids[n]] = access_in(&group);
    }
    return true;
}

static uint8_t block_shift_of(const struct nvme_id_ns *namespace)
{
    uint32_t index = (namespace->flbas & NVME_NS_FLBAS_LOWER_MASK) |
                     (namespace->flbas & NVME_NS_FLBAS_HIGHER_MASK) >> 1;
    const struct nvme_lbaf *format = &namespace->lbaf[index];
    bool usable = namespace->nsze != 0 && format->ms == 0 && format->ds >= BLOCK_SHIFT_MIN &&
                  format->ds <= BLOCK_SHIFT_MAX;
    return usable ? format->ds : BLOCK_SHIFT_UNUSABLE;
}

static void note_namespace(struct host_path *path, uint32_t nsid,
                           const struct nvme_id_ns *namespace)
{
    path->block_shift[nsid] = block_shift_of(namespace);
    path->size_bytes[nsid] = namespace->nsze << path->block_shift[nsid];
}

static void await_notice(struct host_path *path)
{
    path->notice.io = (struct initiator_command){.entry.opcode = nvme_admin_async_event};
    association_submit(&path->association, QUEUE_ADMIN, &path->notice);
}

static void finish_query(struct host_path *path)
{
    const struct initiator_command *query = &path->query.io;
    enum path_query finished = path->querying;
    path->querying = QUERY_NONE;
    path->news = true;
    if (finished == QUERY_NAMESPACE && (query->status & NVME_SC_DNR) != 0)
        path->block_shift[query->entry.nsid] = BLOCK_SHIFT_UNUSABLE;
    else if (query->status != STATUS_OK)
        association_close(&path->association, "admin command %#x failed with NVMe status %#x",
                          query->entry.opcode, query->status);
    else if (finished == QUERY_NAMESPACE)
        note_namespace(path, query->entry.nsid, path->reply);
    else if (finished == QUERY_CHANGED_NAMESPACES)
        memset(path->block_shift, BLOCK_SHIFT_UNKNOWN, sizeof(path->block_shift));
    else if (finished == QUERY_ENABLE_NOTICES)
        await_notice(path);
    else if (!read_ana_log(path))
        association_close(&path->association, "its ANA log overruns the size that it announced");
    else
        path->backoff_ns = 0;
}

static void finish_notice(struct host_path *path)
{
    if (path->notice.io.status != STATUS_OK) {
        association_close(&path->association, "it sends no notices: NVMe status %#x",
                          path->notice.io.status);
        return;
    }
    uint8_t log = (uint8_t)(path->notice.io.result >> 16);
    path->namespaces_stale |= log == NVME_LOG_LID_CHANGED_NS;
    path->ana_log_stale = true;
    await_notice(path);
}

static uint64_t ana_log_bytes_of(const struct nvme_id_ctrl *controller)
{
    if ((controller->cmic & NVME_CTRL_CMIC_MULTI_ANA_REPORTING) == 0)
        return 0;
    uint64_t namespaces = controller->mnan != 0 ? controller->mnan : controller->nn;
    return sizeof(struct nvme_ana_log) + namespaces * sizeof(uint32_t) +
           controller->nanagrpid * sizeof(struct nvme_ana_group_desc);
}

static void note_connected(struct host_path *path)
{
    const struct nvme_id_ctrl *controller = &path->association.controller;
    uint64_t log_bytes = ana_log_bytes_of(controller);
    if (log_bytes > TRANSFER_BYTES_MAX) {
        association_close(&path->association, "its ANA log is too large");
        return;
    }
    path->ana_log_bytes = (uint32_t)log_bytes;
    if (log_bytes == 0)
        path->backoff_ns = 0; /* otherwise once it has given a sound log */
    path->reply = reallocate(path->reply, MAX(log_bytes, NVME_IDENTIFY_DATA_SIZE), 1);
    memset(path->access, log_bytes == 0 ? ACCESS_OPTIMIZED : ACCESS_NONE, sizeof(path->access));
    memset(path->block_shift, BLOCK_SHIFT_UNKNOWN, sizeof(path->block_shift));
    path->querying = QUERY_NONE;
    path->namespaces_stale = false;
    path->ana_log_stale = true;
    path->news = true;

    struct nvme_command entry = {.opcode = nvme_admin_set_features,
                                 .cdw10 = NVME_FEAT_FID_ASYNC_EVENT,
                                 .cdw11 = controller->oaes & NOTICES_WANTED};
    if (entry.cdw11 != 0)
        ask(path, QUERY_ENABLE_NOTICES, entry, 0);
}

static void reconnect_after(struct host_path *path, uint64_t delay_ns)
{
    timer_start(path->association.actor, &path->reconnect_timer, delay_ns,
                path->association.first_tag + TAG_RECONNECT);
}

static void note_closed(struct host_path *path)
{
    if (path->stopped)
        return;
    char address[ADDRESS_BYTES];
    seam_log(path->association.actor, path->backoff_ns == 0 ? LOG_LEVEL_INFO : LOG_LEVEL_DEBUG,
             "no path through %s: %s", address_format(&path->address, address),
             path->association.problem.text);
    path->backoff_ns = MIN(MAX(2 * path->backoff_ns, BACKOFF_MIN_NS), path->reconnect_delay_ns);
    path->news = true;
    reconnect_after(path, path->backoff_ns);
}

static void take_finished(struct host_path *path, struct list *finished)
{
    struct association_command *command = NULL;
    while ((command = association_take(&path->association)) != NULL) {
        if (command != &path->query && command != &path->notice)
            list_append(finished, &command->io.link);
        else if (is_ready(path))
            (command == &path->query ? finish_query : finish_notice)(path);
    }
}

void host_path_handle(struct host_path *path, const struct message *message, struct list *finished)
{
    struct association *association = &path->association;
    if (message_event(message)->tag == association->first_tag + TAG_RECONNECT) {
        path->seen_state = ASSOCIATION_OPENING;
        association_open(association, &path->address);
        return;
    }
    association_handle(association, message);
    take_finished(path, finished);
    if (association->state != path->seen_state) {
        path->seen_state = association->state;
        if (association->state == ASSOCIATION_READY)
            note_connected(path);
        else if (association->state == ASSOCIATION_CLOSED)
            note_closed(path);
    }
    refresh(path);
}

void host_path_start(struct host_path *path, struct actor *actor,
                     const struct association_setup *setup, const struct address *address,
                     uint64_t reconnect_delay_ns, uint64_t first_tag)
{
    association_init(&path->association, actor, setup, first_tag);
    path->address = *address;
    path->reconnect_delay_ns = MAX(reconnect_delay_ns, MILLISECOND_NS);
    reconnect_after(path, 0);
}

void host_path_stop(struct host_path *path)
{
    path->stopped = true;
    timer_stop(&path->reconnect_timer);
    association_close(&path->association, "the host is stopping");
}

void host_path_destroy(struct host_path *path)
{
    association_destroy(&path->association);
    free(path->reply);
}
