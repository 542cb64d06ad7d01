#include "actors/describe/page.h"
#include "actors/shard_state.h"

static void describe_request(struct page page, const void *item)
{
    const struct shard_request *request = item;
    page_line(page,
              "%u: %s offset_bytes=%" PRIu64 " length_bytes=%" PRIu64
              ", from %s, %.3f ms old: parts=%u status=%s",
              request->index, volume_operation_name(request->body.operation),
              request->body.offset_bytes, request->body.length_bytes, ACTOR_TEXT(request->from),
              page_age_ms(page, request->arrived_ns), request->pending,
              STATUS_TEXT(request->status));
}

static void describe_job(struct page page, const void *item)
{
    static const char *const steps[] = {
        [JOB_WAITING] = "waiting", [JOB_RESERVING] = "reserving a buffer",
        [JOB_READING] = "reading", [JOB_LOGGING] = "logging",
        [JOB_WRITING] = "writing", [JOB_REPEATING] = "repeating it on the destination",
    };
    const struct job *job = item;
    page_line(page, "%u: %s stripe=%" PRIu64 " start_bytes=%u end_bytes=%u, %.3f ms old: %s%s",
              job->index, stripe_operation_name(job->body.operation), job->body.stripe,
              job->body.start_bytes, job->body.end_bytes, page_age_ms(page, job->arrived_ns),
              NAME_OF(steps, job->step), job->interrupted ? ", interrupted" : "");
    if (job->step != JOB_WAITING)
        page_line(page_indented(page), "plan: reads=%s data_writes=%s sums=%s calls=%u",
                  ROLES_TEXT(job->plan.reads), ROLES_TEXT(job->plan.data_writes),
                  ROLES_TEXT(job->plan.sums), job->pending);
}

static void describe_call(struct page page, const void *item)
{
    const struct call *call = item;
    if (call->purpose == CALL_VOUCH)
        page_line(page, "to slot %u, for a vouch", call->slot);
    else
        page_line(page, "to slot %u, for %s %u", call->slot,
                  call->purpose == CALL_JOB ? "job" : "request", call->caller);
}

void describe_shard(struct page page)
{
    static const char *const modes[] = {[SHARD_REFUSING] = "refusing",
                                        [SHARD_PAUSED] = "paused",
                                        [SHARD_REPAIRING] = "repairing",
                                        [SHARD_SERVING] = "serving"};
    const struct shard *shard = (const struct shard *)page.actor;
    page_line(page, "volume: nsid=%u actor=%s", shard->nsid, ACTOR_TEXT(shard->volume));
    page_line(page, "mode: %s%s", NAME_OF(modes, shard->mode), shard->closing ? ", closing" : "");
    page_line(page, "roles: readable=%s writable=%s lost=%s detached=%s",
              ROLES_TEXT(shard->access.readable), ROLES_TEXT(shard->attached),
              ROLES_TEXT(shard->failures.lost), ROLES_TEXT(shard->failures.detached));
    page_line(page, "transactions: journalled=%s round=%u open=%u", yes_or_no(shard->journalled),
              shard->round, shard->open_transactions.count);
    page_line(page, "queues: arrived=%u unvouched=%u", shard->arrived.count,
              shard->unvouched.count);
    if (shard->gate.copied_below < shard->gate.grains)
        page_line(page, "gate: copied_below=%u asking=%u queued=%u", shard->gate.copied_below,
                  shard->gate.asking.count, shard->gate.queued.count);
    if (!reservations_are_new(&shard->reservations))
        page_line(page, "reservation: %s, generation=%u fenced_requests=%u",
                  reservation_type_name(shard->reservations.type), shard->reservations.generation,
                  shard->drain.requests);
    page_slab(page, "requests", &shard->requests, describe_request);
    page_slab(page, "jobs", &shard->jobs, describe_job);
    page_slab(page, "calls", &shard->calls, describe_call);
}
