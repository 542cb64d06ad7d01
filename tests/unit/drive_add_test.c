/* Drives that join and leave a running cluster. */
#include "cluster/enrol.h"
#include "tests/unit/drive_rig.h"

START_TEST(a_refusal_changes_nothing_and_wipe_overrides_only_content)
{
    set_up(1 + _i);
    struct sim_device *device = plug_obstacle(_i);
    uint64_t revision = view()->map_revision;
    for (int wipe = 0; wipe <= !obstacles[_i].yields_to_wipe; wipe++) {
        const char *error = add("/dev/new", wipe);
        expect_words(error, obstacles[_i].words);
        run_s(1);
        ck_assert(!has_label(device, 1) && !sim_device_is_open(device));
        ck_assert_uint_eq(view()->map_revision, revision);
    }
    expect_well(1);
    if (obstacles[_i].yields_to_wipe) {
        ck_assert_str_eq(add("/dev/new", true), "");
        ck_assert_str_eq(sim_device_traits(device)->signature, "");
        restart();
        expect_well(2);
    }
    sim_destroy(sim);
}

START_TEST(an_addition_survives_a_crash_at_any_moment)
{
    set_up(1 + _i);
    struct sim_device_traits *traits = sim_device_traits(plug("/dev/new", DRIVE_BYTES));
    TEXT_SET(traits->signature, "xfs");
    send_addition("/dev/new", true);
    sim_run(sim, (uint64_t)_i * 100 * MICROSECOND_NS);
    sim_crash(machines[1]);
    if (_i % 2 == 1)
        run_s(ADMIN_DRIVE_ADD_SECONDS); /* the request has lapsed by the restart */
    restart();
    run_s(2);
    if (_i % 2 == 0 && strstr(await_error(), "is down") == NULL)
        ck_assert_str_eq(await_error(), "");
    if (drive("new") == NULL)
        ck_assert_str_eq(add("/dev/new", traits->signature[0] != '\0'), "");
    expect_well(2);
    ck_assert(drive("new")->spare && drive("new")->atomic_bytes == 2048);
    sim_destroy(sim);
}

START_TEST(a_hung_device_or_a_lost_store_ends_the_command_in_time)
{
    set_up(1);
    struct sim_device *hung = plug("/dev/hung", DRIVE_BYTES);
    struct sim_device *other = plug("/dev/other", DRIVE_BYTES);
    sim_device_set_fault(hung, SIM_DEVICE_HUNG);
    const char *error = add("/dev/hung", false);
    expect_words(error, "not finished in time");
    sim_block_store(machines[1], true);
    error = add("/dev/other", false);
    expect_words(error, "is unchanged, as the store");
    ck_assert(!has_label(other, 0));
    sim_block_store(machines[1], false);
    run_s(5);
    ck_assert_str_eq(add("/dev/other", false), "");
    sim_device_set_fault(hung, SIM_DEVICE_HEALTHY);
    run_s(1);
    ck_assert(!has_label(hung, 0) && !sim_device_is_open(hung));
    expect_well(2);
    sim_destroy(sim);
}

START_TEST(an_added_drive_is_known_by_its_label_alone)
{
    set_up(1 + _i);
    struct sim_device *a = plug("/dev/a", DRIVE_BYTES);
    struct sim_device *b = plug("/dev/b", DRIVE_BYTES);
    ck_assert_str_eq(add("/dev/a", false), "");
    ck_assert_str_eq(add("/dev/b", false), "");
    sim_attach_device(machines[1], a, "/dev/b");
    sim_attach_device(machines[1], b, "/dev/a");
    restart();
    expect_well(3);
    ck_assert_str_eq(drive("a")->path, "/dev/b");

    /* A file system that has spared the label's second copy. */
    static const uint8_t zeroes[4096];
    sim_device_poke(a, 0, zeroes, sizeof(zeroes));
    TEXT_SET(sim_device_traits(a)->signature, "swap");
    struct sim_device *blank = plug("/dev/a", DRIVE_BYTES);
    restart();
    run_s(10);
    ck_assert(!is_ok("a") && !is_ok("b") && !has_label(a, 0) && !has_label(blank, 0));
    sim_attach_device(machines[1], b, "/dev/a");
    run_s(10);
    ck_assert(is_ok("b"));
    sim_destroy(sim);
}

START_TEST(a_configured_drive_that_comes_late_is_taken)
{
    set_up(1);
    struct sim_device *late = configured;
    configured = NULL;
    sim_attach_device(NULL, late, NULL);
    restart();
    run_s(20);
    ck_assert(!is_ok("drive1"));
    sim_attach_device(machines[1], late, "/dev/first");
    run_s(9);
    expect_well(1);
    sim_destroy(sim);
}

START_TEST(a_new_drive_can_take_the_place_of_a_configured_one)
{
    set_up(1 + _i);
    configured = plug("/dev/first", DRIVE_BYTES);
    restart();
    ck_assert(!is_ok("drive1") && !has_label(configured, 0));
    ck_assert_str_eq(add("/dev/first", false), "");
    struct uuid uuid = drive("first")->uuid;
    restart();
    ck_assert(is_ok("first") && !is_ok("drive1") && uuid_equal(&drive("first")->uuid, &uuid));
    remove_drive("drive1");
    expect_well(1);
    sim_destroy(sim);
}

enum {
    WORKING,
    DEAD,
    NODE_IS_DOWN,
    CONDITIONS
};

START_TEST(a_removed_drive_stays_out_until_it_is_added)
{
    set_up(1 + _i);
    sim_device_set_fault(configured, _i == DEAD ? SIM_DEVICE_DEAD : SIM_DEVICE_HEALTHY);
    if (_i == NODE_IS_DOWN)
        sim_crash(machines[1]);
    run_s(4);
    remove_drive("drive1");
    ck_assert(has_label(configured, 0) == (_i != WORKING) && !sim_device_is_open(configured));
    sim_device_set_fault(configured, SIM_DEVICE_HEALTHY);
    restart();
    run_s(2);
    expect_well(0);
    ck_assert_str_eq(add("/dev/first", false), "");
    restart();
    expect_well(1);

    is_in_config = false;
    ck_assert_uint_eq(view()->map.passed_over_count, 1);
    restart();
    ck_assert_uint_eq(view()->map.passed_over_count, 0);
    sim_destroy(sim);
}

START_TEST(slots_are_bounded_and_used_again)
{
    set_up(1);
    char path[DEVICE_PATH_BYTES];
    for (uint32_t i = 1; i < NODE_DRIVES_MAX; i++) {
        TEXT_SET(path, "/dev/%u/disk", i);
        plug(path, DRIVE_BYTES);
        ck_assert_str_eq(add(path, false), "");
    }
    plug("/dev/last", DRIVE_BYTES);
    const char *error = add("/dev/last", false);
    expect_words(error, "64 drives");
    remove_drive(_i == 0 ? "drive1" : "disk-63");
    ck_assert_str_eq(add("/dev/last", false), "");
    restart();
    expect_well(NODE_DRIVES_MAX);
    sim_destroy(sim);
}

START_TEST(any_path_gives_a_name)
{
    static const char *const names[][2] = {
        {"/dev/nvme1n1", "nvme1n1"},   {"/a/drive5.img", "drive5"}, {"/a/", "drive"},
        {"serial:S 1/2", "S-1-n2"},    {"serial:", "drive"},        {"/a/.img", "img"},
        {"/a/-b c:\xc3\xa9", "b-c---"}};
    char name[NAME_BYTES];
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        enrol_name_for(names[i][0], 1, name);
        ck_assert_str_eq(name, names[i][1]);
    }
    char path[DEVICE_PATH_BYTES];
    TEXT_SET(path, "/%0200d", 0);
    enrol_name_for(path, 12, name);
    ck_assert_str_eq(strchr(name, '-'), "-12");
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_refusal_changes_nothing_and_wipe_overrides_only_content, 0,
                        COUNT_OF(obstacles));
    tcase_add_loop_test(tests, an_addition_survives_a_crash_at_any_moment, 0, 80);
    tcase_add_test(tests, a_hung_device_or_a_lost_store_ends_the_command_in_time);
    tcase_add_loop_test(tests, an_added_drive_is_known_by_its_label_alone, 0, 12);
    tcase_add_test(tests, a_configured_drive_that_comes_late_is_taken);
    tcase_add_loop_test(tests, a_new_drive_can_take_the_place_of_a_configured_one, 0, 4);
    tcase_add_loop_test(tests, a_removed_drive_stays_out_until_it_is_added, 0, CONDITIONS);
    tcase_add_loop_test(tests, slots_are_bounded_and_used_again, 0, 2);
    tcase_add_test(tests, any_path_gives_a_name);
}
