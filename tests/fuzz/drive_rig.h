/* A drive actor on a simulated device, with one member. The rig plays its node and its owner. */
#pragma once

#include "actors/view.h"
#include "reactor/sim/sim.h"
#include "tests/fuzz/samples.h"

struct drive_rig {
    struct sim *sim;
    struct sim_machine *machine;
    struct sim_device *device;
    struct core_view view;
    struct actor *stand_in;
    actor_id drive;
    struct owner_memory owner;
    uint32_t unanswered;
    uint32_t buffers_taken;
    slice buffers[2 * STEPS_MAX];
    struct io_done last_answer;
};

/* The member is attached, and its second block is written. */
struct drive_rig *drive_rig_start(void);
void drive_rig_finish(struct drive_rig *rig);

/* Crashes the node if it runs, starts it, and attaches if the member allows that. */
void drive_rig_restart(struct drive_rig *rig);

/* Sends the input's commands, some of them together, and checks that each is answered once. */
void drive_rig_play(struct drive_rig *rig, struct input *input);
