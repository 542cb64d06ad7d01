/* Says how a replay ended. */
#include "actors/describe/describe.h"
#include "tools/replay/parts.h"

#include <inttypes.h>
#include <stdarg.h>

enum {
    PHRASE_BYTES = 128,
    QUOTE_BYTES_MAX = 300,
};

#define NAME_IN(names, index) ((index) < COUNT_OF(names) ? (names)[index] : "unknown")

static const char *type_name(uint64_t type)
{
    const char *name = type <= UINT32_MAX ? message_type_name((uint32_t)type) : NULL;
    return name != NULL ? name : "unknown";
}

static const char *phrase(const struct trace_record *record, char text[PHRASE_BYTES])
{
    static const char *const operations[] = {
        "accept", "connect", "receive", "send",      "read",       "write",      "zero",
        "open",   "wipe",    "close",   "store get", "store swap", "store watch"};
    static const char *const calls[TRACE_CALL_LIMIT] = {
        "open_stream", "shut_stream", "close_stream", "stream_hung_up", "random",
        "stop",        "note_output", "revision",     "unix_ns"};
    uint64_t subject = record->subject;
    uint64_t value = record->value;
    if (record->kind == TRACE_STEP)
        (void)snprintf(text, PHRASE_BYTES, "%s for the core's actor %" PRIu64, type_name(subject),
                       value);
    else if (record->kind == TRACE_SENT)
        (void)snprintf(text, PHRASE_BYTES, "message %s (hash %08" PRIx64 ")", type_name(subject),
                       value);
    else if (record->kind == TRACE_SUBMITTED)
        (void)snprintf(text, PHRASE_BYTES, "operation %s (hash %08" PRIx64 ")",
                       NAME_IN(operations, subject), value);
    else if (record->kind == TRACE_CALLED)
        (void)snprintf(text, PHRASE_BYTES, "seam_%s() (hash %08" PRIx64 ")",
                       NAME_IN(calls, subject), value);
    else if (record->kind == TRACE_RESULT)
        (void)snprintf(text, PHRASE_BYTES, "seam_%s()", NAME_IN(calls, subject));
    else if (record->kind == TRACE_BYTES || record->kind == TRACE_PAYLOAD)
        (void)snprintf(text, PHRASE_BYTES, "%" PRIu64 " bytes %s", subject,
                       record->kind == TRACE_BYTES ? "witnessed" : "of payload");
    else
        return "nothing more";
    return text;
}

void verdict_fail(const struct reel *reel, enum replay_end end, const char *format, ...)
{
    struct replay *replay = reel->life->replay;
    struct replay_outcome *outcome = &replay->outcome;
    const struct replay_step *step = &replay->step;
    if (outcome->end != REPLAY_RUNNING)
        return;
    char how[2 * PHRASE_BYTES + QUOTE_BYTES_MAX];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(how, sizeof(how), format, arguments);
    va_end(arguments);

    char handler[QUOTE_BYTES_MAX] = "";
    if (replay->stepped)
        (void)snprintf(handler, sizeof(handler), ", %s%s handling %.200s", step->class->name,
                       ACTOR_TEXT(step->actor), MESSAGE_TEXT(&step->message));
    outcome->end = end;
    (void)snprintf(outcome->text, sizeof(outcome->text),
                   "%s at step %" PRIu64 ", on %s core %u%s: %s",
                   end == REPLAY_DIVERGED ? "diverged" : "the trace is damaged", outcome->steps + 1,
                   reel->life->process.node, reel->core.index, handler, how);
}

void verdict_mismatch(const struct reel *reel, const struct trace_record *expected,
                      const struct trace_record *found, const char *detail)
{
    char texts[2][PHRASE_BYTES];
    verdict_fail(reel, REPLAY_DIVERGED, "expected %s, found %s%s%s", phrase(expected, texts[0]),
                 found != NULL ? phrase(found, texts[1]) : "nothing more",
                 detail[0] != '\0' ? ": " : "", detail);
}

void verdict_conclude(struct replay *replay)
{
    struct replay_outcome *outcome = &replay->outcome;
    const char *rest = "to the end of the recording";
    outcome->end = REPLAY_COMPLETE;
    if (replay->damage.text[0] != '\0') {
        outcome->end = REPLAY_DAMAGED;
        rest = "but ";
    } else if (replay->cut || replay->lacks_start) {
        outcome->end = REPLAY_CUT;
        rest = "up to where the trace is cut short";
    }
    (void)snprintf(outcome->text, sizeof(outcome->text), "%" PRIu64 " steps match, %s%s",
                   outcome->steps, rest, replay->damage.text);
}
