#include "tools/debugger/export.h"
#include "tools/debugger/follow.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

struct diagram {
    FILE *out;
    struct step_range range;
    uint32_t party_count;
    struct party *parties; /* those declared so far */
};

/* Whatever Mermaid, HTML or Markdown could take for syntax becomes a character reference. */
static void write_text(FILE *out, const char *text)
{
    for (const unsigned char *at = (const unsigned char *)text; *at != '\0'; at++) {
        if (*at >= 0x80 || isalnum(*at) || strchr(" .,=/@{}()-_", *at) != NULL)
            fputc(*at, out);
        else
            fprintf(out, "#%u;", iscntrl(*at) ? '?' : *at);
    }
}

static uint32_t declare(struct diagram *diagram, const struct party *party)
{
    for (uint32_t i = 0; i < diagram->party_count; i++)
        if (party_equal(&diagram->parties[i], party))
            return i;
    diagram->parties = reallocate(diagram->parties, diagram->party_count + 1, sizeof(*party));
    diagram->parties[diagram->party_count] = *party;
    fprintf(diagram->out, "    participant p%u as ", diagram->party_count);
    write_text(diagram->out, PARTY_TEXT(party));
    fputc('\n', diagram->out);
    return diagram->party_count++;
}

static void write_label(const struct diagram *diagram, uint64_t step, const char *text)
{
    fprintf(diagram->out, ": %" PRIu64 " ", step);
    write_text(diagram->out, text);
    fputc('\n', diagram->out);
}

static void write_arrow(struct diagram *diagram, const struct party *from, const struct party *to,
                        bool is_answer)
{
    uint32_t from_index = declare(diagram, from);
    uint32_t to_index = declare(diagram, to);
    fprintf(diagram->out, "    p%u%sp%u", from_index, is_answer ? "-->>" : "->>", to_index);
}

static void write_hop(void *context, const struct hop *hop)
{
    write_arrow(context, &hop->from, &hop->to, hop->answer != NULL);
    write_label(context, hop->arrived.step, HOP_TEXT(hop));
}

bool sequence_write_io(struct traces traces, uint64_t io, FILE *out, struct problem *problem)
{
    struct diagram diagram = {.out = out};
    bool answered = false;
    fputs("sequenceDiagram\n", out);
    bool walked = follow_walk(traces, io, write_hop, &diagram, &answered, problem);
    free(diagram.parties);
    return walked;
}

/* A step shows its own message, so of the hops this leaves those that no message makes. */
static void write_outer_hop(void *context, const struct hop *hop)
{
    struct diagram *diagram = context;
    bool on_network = hop->kind == HOP_NETWORK_REQUEST || hop->kind == HOP_NETWORK_ANSWER;
    if (hop->arrived.step >= diagram->range.first && (on_network || hop->span->on_device))
        write_hop(diagram, hop);
}

static void write_step(struct diagram *diagram, const struct step *step)
{
    if (step->from.id != 0) {
        write_arrow(diagram, &step->from, &step->actor, false);
    } else {
        uint32_t index = declare(diagram, &step->actor);
        fprintf(diagram->out, "    Note over p%u", index);
    }
    write_label(diagram, step->at.step, MESSAGE_TEXT(&step->message));
}

bool sequence_write_steps(struct traces traces, struct step_range range, FILE *out,
                          struct problem *problem)
{
    struct cursor *cursor = cursor_open(traces, problem);
    if (cursor == NULL)
        return false;
    struct diagram diagram = {.out = out, .range = range};
    struct tracker *tracker = tracker_new(write_outer_hop, &diagram);
    fputs("sequenceDiagram\n", out);
    for (const struct step *step;
         (step = cursor_next(cursor)) != NULL && step->at.step <= range.last;) {
        if (step->at.step >= range.first)
            write_step(&diagram, step);
        tracker_take(tracker, step);
    }
    free(diagram.parties);
    tracker_free(tracker);
    cursor_close(cursor);
    return true;
}
