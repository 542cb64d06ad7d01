/* What is noted of a source when it is opened. */
#include "actors/source.h"
#include "actors/view.h"
#include "reactor/sim/sim.h"
#include "tests/unit/unit.h"

struct examiner {
    struct actor actor;
    struct source source;
};

static void handle(struct actor *actor, const struct message *message)
{
    source_complete(&((struct examiner *)actor)->source, message_event(message)->result);
}

/* Where it would look to see whether a source is still there that is empty but for one byte. */
static uint64_t sound_offset_with_data_at(uint64_t offset_bytes)
{
    static const struct actor_class class = {"examiner", sizeof(struct examiner), handle, NULL};
    static struct core_view view;
    struct sim *sim = sim_create(&(struct sim_options){.seed = 1});
    struct sim_machine *machine = sim_add_machine(sim, "node1", "192.0.2.1");
    struct sim_device *device = sim_add_device(
        sim, &(struct sim_device_options){.size_bytes = 8 * MIB, .sector_bytes = 512});
    sim_device_poke(device, offset_bytes, "x", 1);
    sim_attach_device(machine, device, "/dev/source");
    struct core *core = sim_start(machine, 1)[0];
    core->context = &view;

    struct examiner *examiner = actor_spawn(core, &class);
    source_open(&examiner->source, &examiner->actor, 0, "/dev/source");
    sim_run(sim, 3 * SECOND_NS);
    ck_assert_int_eq(examiner->source.phase, SOURCE_OPEN);
    uint64_t sound_offset_bytes = examiner->source.sound_offset_bytes;
    sim_destroy(sim);
    return sound_offset_bytes;
}

START_TEST(no_hole_stands_for_a_sound_source)
{
    ck_assert_uint_eq(sound_offset_with_data_at(0), 0);
    ck_assert_uint_eq(sound_offset_with_data_at(8 * KIB + 7), 8 * KIB);
    ck_assert_uint_eq(sound_offset_with_data_at(8 * MIB - 1), 8 * MIB - 4 * KIB);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, no_hole_stands_for_a_sound_source);
}
