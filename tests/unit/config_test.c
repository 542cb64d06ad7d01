#include "tests/unit/scratch.h"
#include "tests/unit/unit.h"
#include "tools/config.h"

#include <string.h>

#define REQUIRED                                                                   \
    "cluster = lab\nname = node1\nstore = dir://../store\nfrontend = [::1]:4420\n" \
    "backend = tcp://127.0.0.1:4430\ncontrol = 127.0.0.1:4440\n"

static struct config config;
static struct problem problem;

static bool read_text(const char *text)
{
    scratch_write("braid.conf", text, strlen(text));
    return config_read("braid.conf", &config, &problem);
}

START_TEST(defaults_fill_in_and_paths_follow_the_file)
{
    const char *directory = scratch_enter();
    ck_assert_msg(read_text(REQUIRED), "%s", problem.text);
    ck_assert_mem_eq(config.store_directory, directory, strlen(directory));
    ck_assert_str_eq(config.store_directory + strlen(directory), "/../store");
    ck_assert_str_eq(config.socket, "/run/braid/admin.sock");
    ck_assert(config.frontend.addresses[0].ipv6 && config.frontend.addresses[0].port == 4420);
    ck_assert_uint_eq(config_core_count(&config), 1);
    ck_assert_uint_eq(config.buffer_bytes, 80 * MIB);
    ck_assert_uint_eq(config.atomic_bytes, 0);
    ck_assert(config.io_uring && config.log_level == LOG_LEVEL_INFO && config.pid_file[0] == '\0');
}

START_TEST(one_address_and_port_may_have_both_transports)
{
    char text[ADDRESS_BYTES];
    scratch_enter();
    ck_assert_msg(read_text(REQUIRED "frontend = rdma://[0::1]:4420\n"), "%s", problem.text);
    ck_assert_str_eq(address_format(&config.frontend.addresses[0], text), "tcp://[::1]:4420");
    ck_assert_str_eq(address_format(&config.frontend.addresses[1], text), "rdma://[::1]:4420");
}

static const char *const spellings[] = {
    REQUIRED "cpus = 0-2,2\nmemory-max = 1G\nio-uring = off\ndrive = a:/dev/x#1\n",
    "\xEF\xBB\xBF" REQUIRED "cpus=0-2,2\r\nmemory-max=1g\r\nio-uring=no\r\ndrive=a:/dev/x#1",
    REQUIRED "cpus = 0,1,2,2\rMemory Max = 1024M\rio-uring = 0\rdrive = a:/dev/x#1\r",
    "[node]\n" REQUIRED "  CPUS = 0 - 2, 2\n\tMemory_Max\t=\t1GiB \n  IO-uring: False\n"
    "  drive =\xC2\xA0"
    "a : /dev/x#1\n",
    REQUIRED "# note\n; note\ncpus = \"0-2,2\" # it's four\nmemory-max = '1G' ; big\n\n"
             "io-uring = off\t#slow\ndrive = a:/dev/x#1 # first\n",
};

START_TEST(files_read_the_same_however_they_were_saved)
{
    scratch_enter();
    ck_assert_msg(read_text(spellings[_i]), "%s", problem.text);
    ck_assert_str_eq(config.cluster, "lab");
    ck_assert_uint_eq(config.cpu_count, 4);
    ck_assert_mem_eq(config.cpus, ((uint16_t[]){0, 1, 2, 2}), 4 * sizeof(uint16_t));
    ck_assert_uint_eq(config.memory_max_bytes, GIB);
    ck_assert_uint_eq(config.buffer_bytes, 868 * MIB);
    ck_assert(!config.io_uring);
    ck_assert_str_eq(config.drives[0].name, "a");
    ck_assert_str_eq(config.drives[0].path, "/dev/x#1");
}

START_TEST(long_lines_stay_whole)
{
    static char text[16384];
    scratch_enter();
    snprintf(text, sizeof(text), REQUIRED "# %05000d\nsocket = /%01000d\nrack = r\n", 0, 0);
    ck_assert_msg(read_text(text), "%s", problem.text);
    ck_assert_uint_eq(strlen(config.socket), 1001);
    snprintf(text, sizeof(text), REQUIRED "# %05000d\nsocket = /%05000d\n", 0, 0);
    ck_assert(!read_text(text));
    ck_assert_ptr_nonnull(strstr(problem.text, "braid.conf:8: the path is over"));
}

static const char *const faults[][2] = {
    {REQUIRED "fronted = x\n", ":7: unknown key 'fronted'; did you mean 'frontend'?"},
    {REQUIRED "max-memory = 1G\n", ":7: unknown key 'max-memory'; the nearest is 'memory-max'"},
    {REQUIRED "HostName = x\n", ":7: unknown key 'hostname'; the nearest is 'name'"},
    {REQUIRED "\r\nnonsense\r\nrack = /\n", ":8: this line is not a setting"},
    {REQUIRED "frontend tcp://127.0.0.1:1\n", ":7: this line is not a setting"},
    {REQUIRED "[node\n", ":7: this line is not a setting"},
    {REQUIRED "rack = # later\n", ":7: 'rack' has no value"},
    {REQUIRED "name = other\n", ":7: 'name' is set twice"},
    {REQUIRED "tier = any\n", ":7: 'any' cannot name a tier"},
    {REQUIRED "rack = a b\n", ":7: 'a b' cannot name a rack"},
    {REQUIRED "frontend = 0.0.0.0:1\n", ":7: '0.0.0.0:1' is a wildcard"},
    {REQUIRED "control = [::0]:1\n", ":7: '[::0]:1' is a wildcard"},
    {REQUIRED "control = 127.0.0.1:4430\n", ":7: '127.0.0.1:4430' is listed twice"},
    {REQUIRED "backend = rdma://[::1]:1\nfrontend = RDMA://[::1]:1\n",
     ":8: 'RDMA://[::1]:1' is listed"},
    {REQUIRED "control = rdma://127.0.0.1:1\n", "only frontend and backend can use RDMA"},
    {REQUIRED "metrics = rdma://127.0.0.1:1\n", "only frontend and backend can use RDMA"},
    {REQUIRED "frontend = fc://127.0.0.1:1\n", "use tcp:// or rdma://"},
    {REQUIRED "drive = /dev/disk/by-path/pci-0:1\n", "is not NAME:PATH"},
    {REQUIRED "drive = a:\n", ":7: the path is missing"},
    {REQUIRED "drive = a:x\ndrive = a:y\n", ":8: two drives are named 'a'"},
    {REQUIRED "atomic-write = 3K\n", ":7: '3K' is not a power of two from 512"},
    {REQUIRED "cpus = 3-1\n", ":7: '3-1' is not a list of CPUs"},
    {REQUIRED "cpus = 99999999999999999999\n", "is not a list of CPUs"},
    {REQUIRED "cpus = 0-64\n", ":7: a node has at most 64 cores"},
    {REQUIRED "memory-max = 80\n", ":7: '80' is out of range"},
    {REQUIRED "memory-max = 65G\n", ":7: '65G' is out of range"},
    {REQUIRED "memory-max = 191M\ncpus = 0-3\n", ": memory-max is too small for 4 cores"},
    {REQUIRED "io-uring = maybe\n", ":7: 'maybe' is not a switch"},
    {REQUIRED "log-level = loud\n", ":7: 'loud' is not a log level"},
    {REQUIRED "trace-max = 4K\n", ":7: '4K' is too small for a trace"},
    {"store = /var/lib/braid\n", ":1: '/var/lib/braid' is not a supported store"},
    {"", ": 'cluster' is missing"},
};

START_TEST(a_fault_is_named_with_its_line)
{
    scratch_enter();
    ck_assert(!read_text(faults[_i][0]));
    ck_assert_msg(strstr(problem.text, "braid.conf:") == problem.text &&
                      strstr(problem.text, faults[_i][1]) != NULL,
                  "%s", problem.text);
}

START_TEST(what_is_not_a_text_file_is_refused)
{
    scratch_enter();
    scratch_write("wide.conf", "\xFF\xFEn\0a\0", 6);
    ck_assert(!config_read("wide.conf", &config, &problem) && strstr(problem.text, "UTF-16"));
    ck_assert(!config_read("absent", &config, &problem) && strstr(problem.text, "No such file"));
    ck_assert(!config_read(".", &config, &problem) && strstr(problem.text, "Is a directory"));
}

void add_tests(TCase *tests)
{
    tcase_add_test(tests, defaults_fill_in_and_paths_follow_the_file);
    tcase_add_loop_test(tests, files_read_the_same_however_they_were_saved, 0, COUNT_OF(spellings));
    tcase_add_test(tests, one_address_and_port_may_have_both_transports);
    tcase_add_test(tests, long_lines_stay_whole);
    tcase_add_loop_test(tests, a_fault_is_named_with_its_line, 0, COUNT_OF(faults));
    tcase_add_test(tests, what_is_not_a_text_file_is_refused);
}
