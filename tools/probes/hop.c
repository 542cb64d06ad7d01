/* Two actors on the real runtime bounce messages, to show what it costs to cross cores. */
#include "reactor/real/clock.h"
#include "reactor/real/runtime.h"
#include "tools/units.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#define POLL_NS (100 * MICROSECOND_NS) /* braidd's default */

enum {
    BALL = EVENT_TYPE_LIMIT + 1,
    BALL_BYTES = 80, /* as a request to a drive */
    BALLS_MAX = 4096,
    MILLISECONDS_MAX = 3600 * 1000,
    EXIT_USAGE = 2,
};

struct game {
    uint64_t balls;
    uint64_t milliseconds;
    uint64_t polls;
    uint32_t core_count;
    uint16_t cpus[2];
};

struct player {
    struct actor actor;
    uint64_t end_ns; /* not a timer, as those wait for an empty mailbox */
    uint64_t hits;
};

static void play(struct actor *actor, const struct message *message)
{
    struct player *player = (struct player *)actor;
    if (actor->core->now_ns >= player->end_ns) {
        seam_stop(actor, EXIT_SUCCESS);
        return;
    }
    player->hits++;
    actor_send(actor, message->from, BALL, message->body, BALL_BYTES);
}

static const struct actor_class player_class = {
    .name = "player", .state_bytes = sizeof(struct player), .handle = play};

static double cpu_seconds(void)
{
    struct timespec used;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
    return (double)used.tv_sec + (double)used.tv_nsec / SECOND_NS;
}

static int measure(struct runtime *runtime, const struct game *game)
{
    struct core *const *cores = runtime_cores(runtime);
    struct player *first = actor_spawn(cores[0], &player_class);
    struct player *second = actor_spawn(cores[game->core_count - 1], &player_class);
    for (uint64_t i = 0; i < game->balls; i++)
        actor_send(&first->actor, second->actor.id, BALL, (uint8_t[BALL_BYTES]){0}, BALL_BYTES);

    uint64_t start_ns = clock_now_ns();
    first->end_ns = second->end_ns = start_ns + game->milliseconds * MILLISECOND_NS;
    double cpu_before = cpu_seconds();
    int exit_status = runtime_run(runtime);
    double cpu = cpu_seconds() - cpu_before;
    double seconds = (double)(clock_now_ns() - start_ns) / SECOND_NS;
    double polled = 0;
    for (uint32_t i = 0; i < game->core_count; i++)
        polled += (double)cores[i]->polled_ns / SECOND_NS;
    printf("{\"messages\": %" PRIu64
           ", \"seconds\": %f, \"cpu_seconds\": %f, \"polled_seconds\": %f}\n",
           first->hits + second->hits, seconds, cpu, polled);
    return exit_status;
}

static bool take(const char *text, uint64_t min, uint64_t max, uint64_t *number)
{
    struct problem ignored;
    return number_parse(text, number, &ignored) && *number >= min && *number <= max;
}

static bool parse(int count, char **arguments, struct game *game)
{
    if (count != 5 && count != 6)
        return false;
    game->core_count = (uint32_t)count - 4;
    for (uint32_t i = 0; i < game->core_count; i++) {
        uint64_t cpu = 0;
        if (!take(arguments[4 + i], 0, UINT16_MAX, &cpu))
            return false;
        game->cpus[i] = (uint16_t)cpu;
    }
    return take(arguments[1], 1, BALLS_MAX, &game->balls) &&
           take(arguments[2], 1, MILLISECONDS_MAX, &game->milliseconds) &&
           take(arguments[3], 0, 1, &game->polls);
}

int main(int count, char **arguments)
{
    struct game game;
    if (!parse(count, arguments, &game)) {
        fputs("Usage: hop MESSAGES_IN_FLIGHT MILLISECONDS POLL(0|1) CPU [CPU]\n", stderr);
        return EXIT_USAGE;
    }
    struct runtime *runtime = runtime_create(&(struct runtime_options){
        .core_count = game.core_count,
        .cpus = game.cpus,
        .reserves = buffer_reserves_for(0),
        .poll_ns = game.polls ? POLL_NS : 0,
        .log_level = LOG_LEVEL_WARNING,
    });
    if (runtime == NULL) {
        fprintf(stderr, "hop: cannot start the cores (%s); check the CPUs\n", strerror(errno));
        return EXIT_FAILURE;
    }
    int exit_status = measure(runtime, &game);
    runtime_destroy(runtime);
    return exit_status;
}
