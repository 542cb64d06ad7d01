/*
 * The order of jobs. Those of one lane run one at a time, as they arrived. A job that a member's
 * failure interrupts keeps its place, and starts its band again once the volume has recovered.
 */
#include "actors/shard_state.h"

static struct job *first_job(const struct list *lane)
{
    return LIST_ITEM(lane->first, struct job, lane_link);
}

static bool may_run(const struct shard *shard, const struct job *job)
{
    return shard->mode == SHARD_SERVING || (shard->mode == SHARD_REPAIRING && job_repairs(job));
}

/* A repair was asked for under the members of the moment, so it never outlasts a pause. */
static bool must_give_up(const struct shard *shard, const struct job *job)
{
    if (job_repairs(job))
        return !may_run(shard, job);
    return shard->mode == SHARD_REFUSING ||
           shard->actor.core->now_ns - job->arrived_ns > PATIENCE_NS;
}

static void answer(struct shard *shard, struct job *job, uint16_t status)
{
    uint64_t result = job->tally.met_hosts ? REPAIR_MET_HOSTS : 0;
    job->tally.met_hosts |= shard->requests.used > 0;
    SEND(&shard->actor, job->from, io_done, .tag = job->body.tag, .status = status,
         .result = job_repairs(job)  ? job->tally.result
                   : job_writes(job) ? result
                                     : 0);
    list_remove(&job->lane_link);
    slab_give(&shard->jobs, job->index);
}

/* A job that ends at once calls this again; the flag turns that recursion into the loop. */
static void run_lane(struct shard *shard, struct list *lane)
{
    if (shard->starting_jobs)
        return;
    shard->starting_jobs = true;
    for (struct job *job = first_job(lane); job != NULL && job->step == JOB_WAITING;
         job = first_job(lane)) {
        if (must_give_up(shard, job)) {
            answer(shard, job, STATUS_INACCESSIBLE);
        } else if (may_run(shard, job)) {
            shard->jobs_running++;
            job_start_band(shard, job);
        } else {
            break;
        }
    }
    shard->starting_jobs = false;
}

/* Ahead of all but the job that holds the lane. */
static void go_next(struct list *lane, struct job *job)
{
    bool is_held = lane->count > 0 && first_job(lane)->step != JOB_WAITING;
    struct list_link *holder = is_held ? list_pop(lane) : NULL;
    list_prepend(lane, &job->lane_link);
    if (holder != NULL)
        list_prepend(lane, holder);
}

void job_arrived(struct shard *shard, actor_id from, const struct stripe_request *body)
{
    uint32_t index = 0;
    struct job *job = slab_take(&shard->jobs, &index);
    assert(job != NULL);
    job->index = index;
    job->from = from;
    job->body = *body;
    job->arrived_ns = shard->actor.core->now_ns;
    if (must_give_up(shard, job)) {
        answer(shard, job, STATUS_INACCESSIBLE);
        return;
    }

    uint32_t lane_number = geometry_lane(&shard->geometry, body->stripe);
    struct list *lane = &shard->lanes[lane_number / shard->actor.core->core_count];
    /* A torn stripe is mended before the interrupted write that tore it. */
    if (shard->mode == SHARD_REPAIRING && job_repairs(job))
        go_next(lane, job);
    else
        list_append(lane, &job->lane_link);
    run_lane(shard, lane);
}

static void stop_running(struct shard *shard, struct job *job)
{
    assert(job->pending == 0);
    buffer_drop(&job->scratch);
    list_remove(&job->open_link);
    job->step = JOB_WAITING;
    shard->jobs_running--;
}

void job_conclude(struct shard *shard, struct job *job, uint16_t status)
{
    struct list *lane = job->lane_link.list;
    stop_running(shard, job);
    answer(shard, job, status);
    run_lane(shard, lane);
}

void job_suspend(struct shard *shard, struct job *job)
{
    stop_running(shard, job);
    run_lane(shard, job->lane_link.list);
}

/* After a change of mode. */
void lanes_review(struct shard *shard)
{
    for (uint32_t i = 0; i < shard->lane_count; i++) {
        LIST_EACH (job, &shard->lanes[i], struct job, lane_link) {
            if (job->step == JOB_RESERVING && !may_run(shard, job))
                stop_running(shard, job);
            if (job->step == JOB_WAITING && must_give_up(shard, job))
                answer(shard, job, STATUS_INACCESSIBLE);
        }
        run_lane(shard, &shard->lanes[i]);
    }
}
