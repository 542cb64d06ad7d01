#include "tools/sim/model.h"

#include "tools/sim/stamp.h"

#include <inttypes.h>

#define NEVER UINT32_MAX

/* One write's claim on one block. Times are the model's clock. */
struct version {
    struct version *next;
    uint32_t index; /* in the pool */
    uint32_t began;
    uint32_t content; /* the write in its stamp: 0 for zeroes */
    uint32_t acknowledged;
    uint32_t superseded;
};

static struct version *add_version(struct model *model, uint64_t block, uint32_t began,
                                   uint32_t content)
{
    uint32_t index = 0;
    struct version *version = slab_take(&model->pool, &index);
    *version = (struct version){model->versions[block], index, began, content, NEVER, NEVER};
    model->versions[block] = version;
    return version;
}

void model_init(struct model *model, uint32_t volume, uint64_t blocks, uint32_t block_bytes)
{
    *model = (struct model){.volume = volume, .block_bytes = block_bytes};
    slab_init(&model->pool, sizeof(struct version), UINT32_MAX);
    model_grow(model, blocks);
}

void model_grow(struct model *model, uint64_t blocks)
{
    assert(blocks >= model->blocks);
    model->versions = reallocate(model->versions, blocks, sizeof(struct version *));
    for (; model->blocks < blocks; model->blocks++) {
        model->versions[model->blocks] = NULL;
        add_version(model, model->blocks, 0, 0)->acknowledged = 0;
    }
}

void model_destroy(struct model *model)
{
    free(model->versions);
    slab_destroy(&model->pool);
}

void model_begin(struct model *model, struct block_access *access, void *data)
{
    assert(access->first_block + access->blocks <= model->blocks);
    access->began = ++model->clock;
    if (access->kind == ACCESS_READ) {
        list_append(&model->reads, &access->link);
        return;
    }
    for (uint32_t i = 0; i < access->blocks; i++) {
        struct stamp stamp = {model->volume, access->began, access->first_block + i};
        add_version(model, stamp.block, access->began,
                    access->kind == ACCESS_WRITE ? stamp.write : 0);
        if (access->kind == ACCESS_WRITE)
            stamp_block((char *)data + (size_t)i * model->block_bytes, model->block_bytes, stamp);
    }
}

/* The block held `content` at some moment during `access`. */
static void supersede(struct model *model, uint64_t block, const struct block_access *access,
                      uint32_t content)
{
    const struct block_access *oldest = LIST_ITEM(model->reads.first, struct block_access, link);
    uint32_t horizon = oldest != NULL ? oldest->began : NEVER;
    for (struct version **link = &model->versions[block]; *link != NULL;) {
        struct version *version = *link;
        bool replaced = access->kind != ACCESS_READ || version->content != content;
        if (replaced && version->acknowledged < access->began)
            version->superseded = MIN(version->superseded, model->clock);
        if (version->began == access->began)
            version->acknowledged = model->clock;
        if (version->superseded < horizon) {
            *link = version->next;
            slab_give(&model->pool, version->index);
        } else {
            link = &version->next;
        }
    }
}

static bool refuse_content(const struct model *model, uint64_t block,
                           const struct block_access *read, uint32_t content,
                           struct problem *problem)
{
    refuse(problem, "is stale: it holds write %u, where read %u may see only write", content,
           read->began);
    for (const struct version *version = model->versions[block]; version; version = version->next)
        if (version->superseded > read->began)
            refuse(problem, "%s %u%s", problem->text, version->content,
                   version->acknowledged == NEVER ? " (in flight)" : "");
    return refuse(problem, "%s; 0 is zeroes", problem->text);
}

static bool check_block(struct model *model, uint64_t block, struct block_access *read,
                        const void *data, struct problem *problem)
{
    struct stamp stamp;
    if (!stamp_read(data, model->block_bytes, &stamp))
        return refuse(problem, "holds garbage, in read %u", read->began);
    if (stamp.write != 0 && (stamp.volume != model->volume || stamp.block != block))
        return refuse(problem, "is misplaced: it belongs at block %" PRIu64 " of vol%u",
                      stamp.block, stamp.volume + 1);
    const struct version *version = model->versions[block];
    while (version != NULL &&
           (version->content != stamp.write || version->superseded < read->began))
        version = version->next;
    read->stale = version == NULL;
    if (read->stale)
        return refuse_content(model, block, read, stamp.write, problem);
    supersede(model, block, read, stamp.write);
    return true;
}

bool model_end(struct model *model, struct block_access *access, const void *data,
               struct problem *problem)
{
    model->clock++;
    bool legal = true;
    for (uint32_t i = 0; i < access->blocks && legal; i++) {
        uint64_t block = access->first_block + i;
        if (access->kind != ACCESS_READ)
            supersede(model, block, access, 0);
        else if (!check_block(model, block, access,
                              (const char *)data + (size_t)i * model->block_bytes, problem))
            legal = refuse(problem, "block %" PRIu64 " of vol%u %s", block, model->volume + 1,
                           problem->text);
    }
    list_remove(&access->link);
    return legal;
}

bool model_may_hold(const struct model *model, uint64_t block, uint32_t write)
{
    for (const struct version *version = model->versions[block]; version; version = version->next)
        if (version->content == write && version->superseded == NEVER)
            return true;
    return false;
}

bool model_is_being_written(const struct model *model, uint64_t block)
{
    for (const struct version *version = model->versions[block]; version; version = version->next)
        if (version->acknowledged == NEVER)
            return true;
    return false;
}

bool model_is_being_read(const struct model *model, uint64_t block)
{
    for (struct list_link *link = model->reads.first; link != NULL; link = link->next) {
        const struct block_access *read = LIST_ITEM(link, struct block_access, link);
        if (block - read->first_block < read->blocks)
            return true;
    }
    return false;
}

void model_abandon(struct model *model, struct block_access *access)
{
    model->clock++;
    list_remove(&access->link);
    for (uint32_t i = 0; i < access->blocks; i++)
        for (struct version *version = model->versions[access->first_block + i]; version != NULL;
             version = version->next)
            if (version->began == access->began)
                version->acknowledged = model->clock;
}
