/* Drives that are given by their PCI addresses, and when they are taken from Linux. */
#include "tests/unit/drive_rig.h"

#define PCI_ADDRESS "0000:01:00.0"

START_TEST(a_refused_pci_drive_is_never_unbound)
{
    set_up(1 + _i);
    struct sim_device *device = plug_obstacle(_i);
    struct sim_device_traits *traits = sim_device_traits(device);
    sim_attach_device(machines[1], device, PCI_ADDRESS);
    for (int bound = 0; bound < 2; bound++) {
        traits->bound_to_vfio = bound;
        const char *error = add(PCI_ADDRESS, false);
        expect_words(error, obstacles[_i].words);
        run_s(1);
        ck_assert(traits->seizures == 0 && traits->bound_to_vfio == bound);
    }
    sim_destroy(sim);
}

START_TEST(a_pci_drive_is_kept_from_linux_until_it_is_removed)
{
    set_up(1 + _i);
    struct sim_device_traits *traits = sim_device_traits(plug(PCI_ADDRESS, DRIVE_BYTES));
    TEXT_SET(traits->signature, "xfs");
    ck_assert_str_eq(add(PCI_ADDRESS, true), "");
    for (uint32_t reboots = 0; reboots < 2; reboots++) {
        sim_crash(machines[1]);
        ck_assert(traits->bound_to_vfio);
        traits->bound_to_vfio = reboots == 0;
        restart();
        expect_well(2);
        ck_assert(traits->bound_to_vfio && traits->seizures == 1 + reboots);
    }
    restart();
    remove_drive("0000-01-00.0");
    ck_assert(!traits->bound_to_vfio);
    sim_destroy(sim);
}

START_TEST(another_drive_at_a_known_pci_address_stays_with_linux)
{
    set_up(1);
    plug(PCI_ADDRESS, DRIVE_BYTES);
    ck_assert_str_eq(add(PCI_ADDRESS, false), "");
    sim_crash(machines[1]);
    struct sim_device_traits *traits = sim_device_traits(plug(PCI_ADDRESS, DRIVE_BYTES));
    restart();
    run_s(4);
    ck_assert(traits->seizures == 0 && !is_ok("0000-01-00.0"));
    sim_destroy(sim);
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_refused_pci_drive_is_never_unbound, 0, COUNT_OF(obstacles));
    tcase_add_loop_test(tests, a_pci_drive_is_kept_from_linux_until_it_is_removed, 0, 3);
    tcase_add_test(tests, another_drive_at_a_known_pci_address_stays_with_linux);
}
