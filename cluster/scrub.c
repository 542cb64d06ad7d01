#include "cluster/scrub.h"

void scrub_start(struct scrub_record *scrub, bool repair)
{
    struct scrub_record last = *scrub;
    bool inherited = last.earlier_unrepaired > 0;
    *scrub = (struct scrub_record){
        .serial = last.serial + 1,
        .running = true,
        .repair = repair,
        .ended_unix_s = last.ended_unix_s,
        .earlier_unrepaired = scrub_unrepaired(&last),
        .earlier_ranges_count = inherited ? last.earlier_ranges_count : last.ranges_count,
    };
    memcpy(scrub->earlier_ranges, inherited ? last.earlier_ranges : last.ranges,
           sizeof(last.ranges));
}

void scrub_end(struct scrub_record *scrub, uint64_t unix_s)
{
    scrub->running = false;
    scrub->ended_unix_s = unix_s;
}

static uint64_t gap_bytes(const struct volume_range *range, uint64_t start_bytes,
                          uint64_t end_bytes)
{
    uint64_t later_start_bytes = MAX(range->offset_bytes, start_bytes);
    uint64_t earlier_end_bytes = MIN(range->offset_bytes + range->length_bytes, end_bytes);
    return later_start_bytes - MIN(later_start_bytes, earlier_end_bytes);
}

/* Stripes may be reported again after a recovery. A full list widens a range, and omits nothing. */
static void note_range(struct scrub_record *scrub, uint64_t start_bytes, uint64_t end_bytes)
{
    struct volume_range *nearest = NULL;
    uint64_t least_gap_bytes = UINT64_MAX;
    for (uint32_t i = 0; i < scrub->ranges_count; i++) {
        uint64_t gap = gap_bytes(&scrub->ranges[i], start_bytes, end_bytes);
        if (gap <= least_gap_bytes) {
            least_gap_bytes = gap;
            nearest = &scrub->ranges[i];
        }
    }
    if (nearest == NULL || (least_gap_bytes > 0 && scrub->ranges_count < SCRUB_RANGES_MAX)) {
        scrub->ranges[scrub->ranges_count++] =
            (struct volume_range){start_bytes, end_bytes - start_bytes};
        return;
    }
    end_bytes = MAX(end_bytes, nearest->offset_bytes + nearest->length_bytes);
    nearest->offset_bytes = MIN(nearest->offset_bytes, start_bytes);
    nearest->length_bytes = end_bytes - nearest->offset_bytes;
}

void scrub_note(struct scrub_record *scrub, const struct scrub_progress *progress, uint64_t unix_s)
{
    if (!scrub->running || progress->serial != scrub->serial)
        return;
    scrub->next_stripe = progress->next_stripe;
    scrub->mismatches = progress->mismatches;
    scrub->repaired = progress->repaired;
    scrub->rewritten = progress->rewritten;
    if (progress->length_bytes != 0)
        note_range(scrub, progress->offset_bytes, progress->offset_bytes + progress->length_bytes);
    if (!progress->finished)
        return;
    scrub->earlier_unrepaired = scrub->earlier_ranges_count = 0;
    scrub_end(scrub, unix_s);
}

const struct map_volume *scrub_next(const struct outlook *outlook, uint64_t *due_unix_ms)
{
    const struct cluster_map *map = outlook->map;
    const struct volume_report *reports[VOLUMES_MAX + 1];
    outlook_list_running(outlook, outlook->self, reports);
    const struct map_volume *oldest = NULL;
    uint32_t running = 0;
    for (uint32_t i = 0; i < map->volumes_count; i++) {
        const struct map_volume *volume = &map->volumes[i];
        const struct volume_report *report = reports[volume->spec.nsid];
        if (volume->owner != outlook->self || !report_is_serving(volume, report) ||
            report->health != VOLUME_ONLINE || volume_is_destination(volume) ||
            !uuid_is_zero(&volume->spec.destination))
            continue;
        if (volume->scrub.running)
            running++;
        else if (oldest == NULL || volume->scrub.ended_unix_s < oldest->scrub.ended_unix_s)
            oldest = volume;
    }
    if (oldest == NULL || running >= SCHEDULED_SCRUBS_MAX || map->settings.scrub_every_ms == 0)
        return NULL;
    *due_unix_ms = oldest->scrub.ended_unix_s * 1000 + map->settings.scrub_every_ms;
    return oldest;
}
