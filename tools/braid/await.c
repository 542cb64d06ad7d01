#include "tools/braid/await.h"

#include "tools/braid/clock.h"
#include "tools/units.h"

#define POLL_MIN_NS (10 * MILLISECOND_NS)
#define POLL_MAX_NS (250 * MILLISECOND_NS)

static bool volume_meets(const struct goal *goal, const struct volume_status *volume,
                         struct problem *lack)
{
    bool explained = volume->reason[0] != '\0';
    if (goal->serving ? volume->state == VOLUME_OFFLINE : volume->state != goal->state)
        return refuse(lack, "%s is %s%s%s", volume->name, volume_health_name(volume->state),
                      explained ? ": " : "; see braid status", volume->reason);
    if (volume->epoch < goal->epoch)
        return refuse(lack, "%s is still on %s; see that node's log", volume->name, volume->owner);
    if (goal->home && strcmp(volume->owner, volume->home) != 0)
        return refuse(lack, "%s is on %s, not on %s; see braid volume show %s", volume->name,
                      volume->owner, volume->home, volume->name);
    return true;
}

bool goal_met(const struct goal *goal, const struct cluster_status *status, struct problem *lack)
{
    if (goal->volume != NULL) {
        const struct volume_status *volume = find_volume(status, goal->volume, lack);
        return volume != NULL && volume_meets(goal, volume, lack);
    }
    for (uint32_t i = 0; i < status->volumes_count; i++)
        if (!volume_meets(goal, &status->volumes[i], lack))
            return false;
    return true;
}

static bool goal_hopeless(const struct goal *goal, const struct cluster_status *status,
                          struct problem *problem)
{
    return goal->volume != NULL && goal->epoch == 0 &&
           find_volume(status, goal->volume, problem) == NULL;
}

enum exit_status await_goal(struct client *client, const struct goal *goal, uint64_t timeout_ns,
                            struct cluster_status *status, struct problem *problem)
{
    uint64_t start_ns = clock_now_ns();
    client->patience_ns = MIN(client->patience_ns, MAX(timeout_ns, POLL_MAX_NS));
    for (;;) {
        enum exit_status result = client_status(client, status, problem);
        if (result == EXIT_DONE && goal_met(goal, status, problem))
            return EXIT_DONE;
        bool hopeless = result == EXIT_DONE && goal_hopeless(goal, status, problem);
        record_free(cluster_status_schema(), status);

        uint64_t waited_ns = clock_now_ns() - start_ns;
        if (hopeless)
            return EXIT_REFUSED;
        if (waited_ns >= timeout_ns) {
            struct problem lack = *problem;
            refuse(problem, "after %s, %s", TIME_TEXT(timeout_ns), lack.text);
            return result == EXIT_UNREACHED ? result : EXIT_REFUSED;
        }
        clock_sleep(MIN(MIN(POLL_MIN_NS + waited_ns / 16, POLL_MAX_NS), timeout_ns - waited_ns));
    }
}
