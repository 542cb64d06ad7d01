#include "tools/debugger/cursor.h"

struct cursor {
    struct replay *replay;
    struct step step;
    uint32_t output_capacity;
};

struct cursor *cursor_open(struct traces traces, struct problem *problem)
{
    struct replay *replay = replay_open(traces.paths, traces.count, problem);
    if (replay == NULL)
        return NULL;
    struct cursor *cursor = allocate(1, sizeof(*cursor));
    cursor->replay = replay;
    return cursor;
}

void cursor_close(struct cursor *cursor)
{
    replay_close(cursor->replay);
    free(cursor->step.outputs);
    free(cursor);
}

void cursor_rewind(struct cursor *cursor)
{
    replay_rewind(cursor->replay);
    cursor->step = (struct step){.outputs = cursor->step.outputs};
}

static uint32_t life_of(const struct cursor *cursor, const struct replay_process *process)
{
    uint32_t life = 0;
    while (replay_process(cursor->replay, life) != process)
        life++;
    return life;
}

/* One that has exited is just an "actor". */
static struct party party_of(const struct replay_process *process, uint32_t life, actor_id id)
{
    const struct actor *actor = id != 0 ? replay_find_actor(process, id) : NULL;
    return (struct party){life, process->node, actor != NULL ? actor->class->name : "actor", id};
}

static void name_outputs(struct cursor *cursor, const struct replay_step *ran)
{
    struct step *step = &cursor->step;
    if (ran->output_count > cursor->output_capacity) {
        cursor->output_capacity = ran->output_count;
        step->outputs = reallocate(step->outputs, ran->output_count, sizeof(*step->outputs));
    }
    step->output_count = ran->output_count;
    for (uint32_t i = 0; i < ran->output_count; i++) {
        const struct replay_output *what = &ran->outputs[i];
        actor_id to = what->kind == REPLAY_SENT ? what->message.to : 0;
        step->outputs[i] = (struct step_output){what, party_of(ran->process, step->actor.life, to)};
    }
}

const struct step *cursor_next(struct cursor *cursor)
{
    struct step *step = &cursor->step;
    const struct replay_step *ran = replay_step(cursor->replay);
    if (ran == NULL) {
        step->state = NULL;
        step->output_count = 0;
        return NULL;
    }
    uint32_t life = life_of(cursor, ran->process);
    step->at = (struct moment){ran->number, ran->time_ns};
    step->actor = (struct party){life, ran->process->node, ran->class->name, ran->actor};
    step->from = party_of(ran->process, life, ran->message.from);
    step->state = replay_find_actor(ran->process, ran->actor);
    step->message = ran->message;
    name_outputs(cursor, ran);
    return step;
}

const struct replay_outcome *cursor_outcome(const struct cursor *cursor)
{
    return replay_outcome(cursor->replay);
}

const struct step *cursor_step(const struct cursor *cursor)
{
    return &cursor->step;
}

void cursor_each_actor(const struct cursor *cursor,
                       void (*visit)(void *context, const struct party *party,
                                     const struct actor *state),
                       void *context)
{
    for (uint32_t life = 0; life < replay_process_count(cursor->replay); life++) {
        const struct replay_process *process = replay_process(cursor->replay, life);
        for (const struct actor *actor = NULL; (actor = replay_next_actor(process, actor)) != NULL;)
            visit(context, &(struct party){life, process->node, actor->class->name, actor->id},
                  actor);
    }
}
