#include "base/clock.h"
#include "base/files.h"
#include "base/map.h"
#include "base/message.h"
#include "base/target.h"
#include "support/sandbox.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

TestSuite(base, .init = sandbox_enter, .fini = sandbox_leave);

Test(base, a_map_keeps_its_entries_as_it_grows) {
    arena a = {0};
    map m = {0};
    static int values[1000];
    for (int i = 0; i < 1000; i++)
        map_put(&m, &a, slice_of(formatted("%d", i / 2)), (uint64_t)i % 2, &values[i]);
    int found = 0;
    for (int i = 0; i < 1000; i++)
        found += map_get(&m, slice_of(formatted("%d", i / 2)), (uint64_t)i % 2) == &values[i];
    cr_assert(found == 1000 && m.count == 1000 && !map_get(&m, slice_of("1"), 2));
    arena_free(&a);
}

Test(base, reals_print_with_the_digits_that_identify_them) {
    const struct {
        double value;
        bool single;
        const char *printed;
    } cases[] = {{0.1, false, "0.1"},
                 {0.1F, true, "0.1"},
                 {0.1F, false, "0.10000000149011612"},
                 {-0.0, false, "-0"},
                 {0x1p-1074, false, "4.94065645841247e-324"},
                 {-__builtin_nan(""), false, "nan"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        text t = {0};
        text_add_real(&t, cases[i].value, cases[i].single);
        cr_expect_str_eq(t.data, cases[i].printed);
        text_free(&t);
    }
}

Test(base, a_message_cut_anywhere_is_malformed) {
    text message = {0};
    message_put_u64(&message, 0x0102030405060708);
    message_put_string(&message, "words");
    for (size_t size = 0; size <= message.size; size++) {
        message_reader reader = {.rest = {message.data, size}};
        bool right = message_get_u64(&reader) == 0x0102030405060708 &&
                     strcmp(message_get_string(&reader), "words") == 0;
        cr_expect(right == (size == message.size) && reader.failed == !right);
    }
    text_free(&message);
}

Test(base, a_transfer_ends_at_its_limit_its_deadline_or_a_hang_up) {
    int ends[2];
    cr_assert(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    text message = {0}, body = {0};
    cr_assert(!message_receive(ends[0], &body, 100, clock_now() + 0.01) && errno == ETIMEDOUT);
    message_begin(&message);
    message_put_string(&message, "longer than the limit");
    cr_assert(message_send(ends[1], &message, clock_now() + 60));
    cr_assert(!message_receive(ends[0], &body, 4, clock_now() + 60) && errno == EMSGSIZE);
    close(ends[0]);
    cr_assert(!message_send(ends[1], &message, clock_now() + 60) && errno == EPIPE);
    text_free(&message);
    text_free(&body);
}

Test(base, replacing_a_file_keeps_its_mode_and_its_link) {
    const char *path = sandbox_write("file", slice_of("old")), *link = sandbox_path("link");
    cr_assert(chmod(path, 0640) == 0 && symlink(path, link) == 0);
    assert_ok(file_replace(link, (slice[]){slice_of("ne"), slice_of("w")}, 2));
    struct stat about;
    cr_assert(stat(path, &about) == 0 && (about.st_mode & 0777) == 0640);
    cr_assert_str_eq(read_whole(path).data, "new");
    text contents = {0};
    assert_fails(file_read(path, 2, &contents), JIT_ERROR_ARGUMENT, "larger than the limit");
    assert_fails(file_read("/dev/zero", 100000, &contents), JIT_ERROR_ARGUMENT,
                 "larger than the limit");
    text_free(&contents);
}

// As /dev/stdout is, when a parent collects the output in a temporary file.
Test(base, a_link_to_a_file_with_no_name_is_written_through) {
    int file = memfd_create("output", MFD_CLOEXEC);
    const char *path = formatted("/proc/self/fd/%d", file), *link = sandbox_path("link");
    cr_assert(file_write_all(file, slice_of("older")) && symlink(path, link) == 0);
    assert_ok(file_check_replaceable(link));
    assert_ok(file_replace(link, (slice[]){slice_of("new")}, 1));
    cr_assert_str_eq(read_whole(path).data, "new");
}

Test(base, targets) {
    target t;
    assert_ok(target_parse(slice_of(" GFX90A:sramecc+:xnack- "), &t));
    cr_assert(t.backend == BACKEND_HIP && t.family->wave == 64 &&
              strcmp(t.name, "gfx90a:sramecc+:xnack-") == 0);
    assert_ok(target_parse(slice_of("gfx1100"), &t));
    cr_assert(t.family->wave == 32 && t.family->shared_bytes == 65536);
    const char *bad[] = {"",    "gfx",    "gfx942 -O0", "gfx942:xnack", "gfx11-generic",
                         "sm_", "sm_90;", "native"};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_fails(target_parse(slice_of(bad[i]), &t), JIT_ERROR_ARGUMENT, "unknown target");
}
