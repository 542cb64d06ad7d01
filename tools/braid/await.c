#include "tools/braid/await.h"

#include "tools/braid/clock.h"
#include "tools/units.h"

#include <sys/ioctl.h>
#include <unistd.h>

#define POLL_MIN_NS (10 * MILLISECOND_NS)
#define POLL_MAX_NS (250 * MILLISECOND_NS)
#define FIRST_LINE_NS SECOND_NS
#define LINE_EVERY_NS (10 * SECOND_NS)
#define ERASE_LINE "\r\033[K"

/* A terminal has one line that changes; a file gets a new line now and then. */
static void show_progress(FILE *out, const char *text, uint64_t waited_ns, uint64_t *next_line_ns)
{
    if (isatty(fileno(out))) {
        struct winsize size = {0};
        (void)ioctl(fileno(out), TIOCGWINSZ, &size);
        fprintf(out, ERASE_LINE "%.*s", size.ws_col > 0 ? size.ws_col - 1 : PROBLEM_BYTES, text);
    } else if (waited_ns >= *next_line_ns) {
        fprintf(out, "%s\n", text);
        *next_line_ns = waited_ns + LINE_EVERY_NS;
    }
    fflush(out);
}

static enum prospect judge(const struct vigil *vigil, const struct cluster_status *status,
                           struct problem *lack)
{
    if (status->map_revision >= vigil->map_revision)
        return vigil->judge == NULL ? PROSPECT_MET : vigil->judge(vigil->subject, status, lack);
    refuse(lack, "%s has yet to learn of it; see that node's log", status->answered_by);
    return PROSPECT_PENDING;
}

static enum exit_status keep_vigil(struct client *client, const struct vigil *vigil,
                                   struct cluster_status *status, struct problem *problem)
{
    uint64_t start_ns = clock_now_ns();
    uint64_t next_line_ns = FIRST_LINE_NS;
    for (;;) {
        enum exit_status result = client_status(client, status, problem);
        enum prospect prospect =
            result == EXIT_DONE ? judge(vigil, status, problem) : PROSPECT_PENDING;
        if (prospect == PROSPECT_MET)
            return EXIT_DONE;
        record_free(cluster_status_schema(), status);
        if (prospect == PROSPECT_HOPELESS)
            return EXIT_REFUSED;

        uint64_t waited_ns = clock_now_ns() - start_ns;
        if (waited_ns >= vigil->timeout_ns) {
            refuse(problem, "after %s, %s", TIME_TEXT(vigil->timeout_ns), problem->text);
            return result == EXIT_UNREACHED ? result : EXIT_REFUSED;
        }
        if (vigil->progress != NULL)
            show_progress(vigil->progress, problem->text, waited_ns, &next_line_ns);
        uint64_t pause_ns = MIN(POLL_MIN_NS + waited_ns / 16, POLL_MAX_NS);
        clock_sleep(MIN(pause_ns, vigil->timeout_ns - waited_ns));
    }
}

enum exit_status await_status(struct client *client, const struct vigil *vigil,
                              struct cluster_status *status, struct problem *problem)
{
    client->patience_ns = MIN(client->patience_ns, MAX(vigil->timeout_ns, POLL_MAX_NS));
    enum exit_status result = keep_vigil(client, vigil, status, problem);
    if (vigil->progress != NULL && isatty(fileno(vigil->progress))) {
        fputs(ERASE_LINE, vigil->progress);
        fflush(vigil->progress);
    }
    return result;
}

struct vigil vigil_of_work(const struct invocation *call)
{
    FILE *beside_json = isatty(STDERR_FILENO) ? stderr : NULL;
    return (struct vigil){
        .timeout_ns = option_given(call, "timeout") ? option_number(call, "timeout") : FOREVER_NS,
        .progress = call->json ? beside_json : stdout,
    };
}

static bool volume_meets(const struct goal *goal, const struct volume_status *volume,
                         struct problem *lack)
{
    bool explained = volume->reason[0] != '\0';
    if (goal->serving ? volume->state == VOLUME_OFFLINE : volume->state != goal->state)
        return refuse(lack, "%s is %s%s%s", volume->name, volume_health_name(volume->state),
                      explained ? ": " : "; see braid status", volume->reason);
    if (volume->size_bytes < goal->size_bytes)
        return refuse(lack, "%s still has %s, as its members have yet to grow; see braid status",
                      volume->name, SIZE_TEXT(volume->size_bytes));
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

static enum prospect judge_goal(const void *subject, const struct cluster_status *status,
                                struct problem *lack)
{
    const struct goal *goal = subject;
    if (goal->volume != NULL && find_volume(status, goal->volume, lack) == NULL)
        return PROSPECT_HOPELESS;
    return goal_met(goal, status, lack) ? PROSPECT_MET : PROSPECT_PENDING;
}

enum exit_status await_goal(struct client *client, const struct goal *goal, uint64_t timeout_ns,
                            struct cluster_status *status, struct problem *problem)
{
    struct vigil vigil = {judge_goal, goal, goal->map_revision, .timeout_ns = timeout_ns};
    return await_status(client, &vigil, status, problem);
}
