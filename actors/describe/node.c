#include "actors/describe/page.h"
#include "actors/node_state.h"

const char *liveness_text(uint32_t liveness)
{
    static const char *const names[] = {
        [LIVENESS_UNKNOWN] = "not heard from", [LIVENESS_UP] = "up", [LIVENESS_DOWN] = "down"};
    return NAME_OF(names, liveness);
}

static void describe_map_volume(struct page page, const struct node *node,
                                const struct map_volume *volume)
{
    static const char *const terms[] = {
        [TERM_IDLE] = "idle", [TERM_RUNNING] = "running", [TERM_RELEASING] = "releasing"};
    const struct term *term = &node->terms[volume->spec.nsid];
    page_line(page, "%s %s: %s, owner=%s home=%s epoch=%" PRIu64,
              volume_is_destination(volume) ? "other layout of volume" : "volume",
              volume->spec.name, volume_phase_name(volume->phase),
              node_name_of(node, volume->owner), node_name_of(node, volume->home), volume->epoch);
    if (term->state != TERM_IDLE && uuid_equal(&term->volume, &volume->spec.uuid))
        page_line(page_indented(page), "here: %s, actor=%s health=%s", NAME_OF(terms, term->state),
                  ACTOR_TEXT(term->actor), volume_health_name(term->report.health));
}

void describe_node(struct page page)
{
    static const char *const phases[] = {
        [NODE_NEW] = "new",
        [NODE_SEEKING] = "seeking the map",
        [NODE_PROBING] = "probing its drives",
        [NODE_RUNNING] = "running",
        [NODE_RELEASING] = "releasing its volumes",
        [NODE_LINGERING] = "lingering for its peers",
        [NODE_STOPPED] = "stopped",
    };
    const struct node *node = (const struct node *)page.actor;
    const struct cluster_map *map = &node->view.map;
    page_line(page, "node: %s id=%u cluster=%s", node->setup.name, node_self(node),
              node->setup.cluster_name);
    page_line(page, "phase: %s", NAME_OF(phases, node->phase));
    page_line(page, "store: revision=%" PRIu64 " asking=%s changes_queued=%u",
              node->view.map_revision, yes_or_no(node->store.request.pending), node->change_count);
    if (node->view.store_problem.text[0] != '\0')
        page_line(page, "store problem: %s", node->view.store_problem.text);
    for (uint32_t i = 0; i < map->nodes_count; i++)
        if (map->nodes[i].id != node_self(node))
            page_line(page, "peer %s: %s", map->nodes[i].name,
                      liveness_text(node->view.liveness[map->nodes[i].id]));
    for (uint32_t i = 0; i < map->volumes_count; i++)
        describe_map_volume(page, node, &map->volumes[i]);
}
