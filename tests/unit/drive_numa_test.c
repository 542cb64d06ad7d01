/* Which core serves an added drive. */
#include "tests/unit/drive_rig.h"

static uint32_t core_serving(const char *name)
{
    const struct core_view *seen = cores[1][0]->context;
    for (uint32_t i = 0; i < seen->drive_count; i++)
        if (memcmp(&seen->drives[i].uuid, &drive(name)->uuid, sizeof(struct uuid)) == 0)
            return actor_core_index(seen->drives[i].actor);
    return CORES_MAX;
}

START_TEST(an_added_drive_is_served_on_its_numa_node)
{
    static const struct {
        const char *path;
        uint16_t numa_node;
    } added[] = {{"/dev/a", 0}, {"/dev/b", 0}, {"/dev/c", 1}};
    set_up(1);
    has_numa = true;
    restart();
    run_s(2);
    for (size_t i = 0; i < COUNT_OF(added); i++) {
        struct nameplate *plate = &sim_device_traits(plug(added[i].path, DRIVE_BYTES))->nameplate;
        *plate = (struct nameplate){.numa_known = true, .numa_node = added[i].numa_node};
        ck_assert_str_eq(add(added[i].path, false), "");
    }
    for (int start = 0; start < 2; start++) {
        run_s(2);
        for (size_t i = 0; i < COUNT_OF(added); i++)
            ck_assert_uint_eq(core_serving(basename(added[i].path)) / 2, added[i].numa_node);
        restart();
    }
    sim_destroy(sim);
}

void add_tests(TCase *tests)
{
    tcase_add_test(tests, an_added_drive_is_served_on_its_numa_node);
}
