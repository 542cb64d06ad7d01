/* Finding drives: by serial number, by their lights, and in a scan. */
#include "tests/unit/drive_rig.h"

static const char *locate(const char *name, bool light)
{
    struct admin_request request = {.command = ADMIN_DRIVE_LOCATE,
                                    .query = {.node = "node2", .light = light}};
    TEXT_SET(request.query.drive, "%s", name);
    send_request(&request);
    return await_error();
}

START_TEST(a_pulled_drive_is_found_again_under_any_number)
{
    set_up((uint64_t)_i);
    struct sim_device *device = plug_nvme("/dev/nvme1n1", 1);
    expect_words(add("serial:S2", false), "not the serial number");
    ck_assert_str_eq(add(_i % 2 == 0 ? "/dev/nvme1n1" : "serial:S1", false), "");
    const char *name = _i % 2 == 0 ? "nvme1n1" : "S1";
    ck_assert_str_eq(drive(name)->path, "serial:S1/1");
    expect_words(add("serial:S1", false), "already in this cluster");

    sim_device_set_fault(device, SIM_DEVICE_PULLED);
    run_s(_i / 2 * 6);
    ck_assert(_i < 2 || (!is_ok(name) && !sim_device_is_open(device)));
    ck_assert(locate(name, true)[0] == '\0' && sim_device_traits(device)->light_on);
    struct sim_device *other = plug_nvme("/dev/nvme1n1", 2);
    sim_attach_device(machines[1], device, "/dev/nvme2n1");
    sim_device_set_fault(device, SIM_DEVICE_HEALTHY);
    run_s(12);
    expect_well(2);
    ck_assert(sim_device_is_open(device) && !sim_device_is_open(other));
    ck_assert(locate(name, false)[0] == '\0' && !sim_device_traits(device)->light_on);
    expect_words(locate("drive1", true), "no slot to light");
    expect_words(locate("none", true), "not been seen");
    sim_device_traits(device)->nameplate.slot[0] = '\0';
    expect_words(locate(name, true), "has no light");
    sim_destroy(sim);
}

static struct drive_scan scan(void)
{
    struct drive_scan found = {0};
    session->scan = &found;
    send_request(&(struct admin_request){.command = ADMIN_DRIVE_SCAN});
    ck_assert_str_eq(await_error(), "");
    session->scan = NULL;
    return found;
}

START_TEST(a_scan_reaches_other_nodes_and_leaves_nothing_behind)
{
    set_up(1);
    plug_nvme("/dev/free", 1);
    plug_nvme("/dev/ours", 2);
    TEXT_SET(sim_device_traits(plug_nvme("/dev/used", 3))->signature, "xfs");
    write_label(plug_nvme("/dev/foreign", 4), &(struct drive_label){.uuid = {{2}}});
    ck_assert_str_eq(add("serial:S2", false), "");
    struct drive_scan found = scan();
    ck_assert(found.drives_count == 4 && found.unscanned_nodes_count == 0);
    ck_assert(found.drives[0].state == SIGHTING_FREE && found.drives[1].state == SIGHTING_OURS);
    ck_assert_str_eq(found.drives[1].drive, "node2:S2");
    ck_assert_str_eq(found.drives[2].reason, "holds xfs");
    ck_assert_str_eq(found.drives[3].reason, "has a braid label");
    record_free(drive_scan_schema(), &found);
    run_s(1);
    const struct peer_report *report = &view()->reports[drive("S2")->node];
    ck_assert(report->answers_count == 0 && report->sightings_count == 0);

    sim_pause(machines[1], true);
    found = scan();
    ck_assert(found.drives_count == 0 && found.unscanned_nodes_count == 1);
    record_free(drive_scan_schema(), &found);
    sim_destroy(sim);
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_pulled_drive_is_found_again_under_any_number, 0, 4);
    tcase_add_test(tests, a_scan_reaches_other_nodes_and_leaves_nothing_behind);
}
