// Clients that stall, never read, or send rubbish.
#include "harness.h"

#include "base/clock.h"
#include "support/kernels.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

TestSuite(limits, .init = sandbox_enter_cpu, .fini = sandbox_leave);

static bool send_bytes(int socket, const void *bytes, size_t size, const message_files *files) {
    return message_send_with(socket, (slice){bytes, size}, files, clock_now() + 60);
}

Test(limits, a_client_that_stalls_or_never_reads_is_dropped_and_harms_no_other) {
    process daemon = SERVE(NULL);
    wire_request request = fetch_request("x");
    cr_assert_eq(raw_ask(&request).verdict, WIRE_DONE);
    int stalled = raw_connect(), deaf = raw_connect(), idle = raw_connect();
    cr_assert(send_bytes(stalled, "\100\0\0\0\1", 5, NULL));

    text message = {0};
    assert_ok(wire_write_request(&request, &message));
    int sent = 0;
    while (message_send(deaf, &message, clock_now() + 0.2))
        cr_assert_lt(++sent, 100000, "there is no back-pressure");
    text_free(&message);
    cr_assert(adds_rightly(NULL, 1));
    cr_assert_eq(jit_count(NULL, JIT_DAEMON_HITS), 1);
    cr_assert_lt(metric("memory_hits"), sent);

    assert_hung_up(stalled);
    wait_until(metric("dropped") == 2);
    raw_send(idle, &request);
    cr_assert_eq(raw_receive(idle).verdict, WIRE_DONE);
    daemon_stop(daemon);
}

Test(limits, rubbish_ends_only_its_own_connection) {
    process daemon = SERVE(NULL);
    int bystander = raw_connect();
    wait_until(metric("connections") == 2);
    size_t files_before = entries_in_proc(daemon, "fd");
    message_files files = {{open("/dev/null", O_RDONLY)}, 1};
    uint64_t seed = 5;
    for (uint32_t i = 0; i < 200; i++) {
        uint32_t words[16] = {sizeof words - 4, WIRE_VERSION, 1 + i % 6};
        for (size_t n = i % 4; n < COUNT_OF(words); n++)
            words[n] = (uint32_t)random_next(&seed) | 1U << 30;
        int socket = raw_connect();
        cr_assert(send_bytes(socket, words, sizeof words, &files));
        cr_assert_eq(raw_receive(socket).status, JIT_ERROR_ARGUMENT);
        assert_hung_up(socket);
    }
    wait_until(entries_in_proc(daemon, "fd") <= files_before);
    wire_request request = fetch_request("x");
    raw_send(bystander, &request);
    cr_assert_eq(raw_receive(bystander).verdict, WIRE_DONE);
    daemon_stop(daemon);
}

Test(limits, whoever_buffers_the_most_gives_way) {
    process daemon = SERVE(NULL);
    static uint32_t unfinished[WIRE_MAX_REQUEST / 4] = {WIRE_MAX_REQUEST};
    int small = raw_connect(), first = raw_connect(), second = raw_connect();
    const uint32_t device[] = {8, WIRE_VERSION, WIRE_DEVICE};
    cr_assert(send_bytes(small, device, 6, NULL));
    cr_assert(send_bytes(first, unfinished, sizeof unfinished, NULL));
    cr_assert(send_bytes(second, unfinished, sizeof unfinished, NULL));
    cr_assert_eq(metric("dropped"), 1);
    assert_hung_up(first);
    cr_assert(send_bytes(small, (const char *)device + 6, 6, NULL));
    cr_assert_eq(raw_receive(small).verdict, WIRE_DONE);
    daemon_stop(daemon);
}

Test(limits, idle_connections_give_way_at_the_limit) {
    process daemon = SERVE("--connections", "2");
    int oldest = raw_connect();
    raw_connect();
    cr_assert_eq(metric("connections"), 2);
    assert_hung_up(oldest);
    daemon_stop(daemon);
}

Test(limits, a_client_beyond_the_limit_waits_its_turn) {
    process daemon = SERVE("--connections", "1");
    wire_request request = fetch_request("x");
    gate_close();
    int first = raw_connect(), second = raw_connect();
    raw_send(first, &request);
    raw_send(second, &request);
    compiling_worker();
    gate_open();
    cr_assert_eq(raw_receive(first).verdict, WIRE_DONE);
    close(first);
    cr_assert_eq(raw_receive(second).verdict, WIRE_DONE);
    close(second);
    cr_assert_eq(metric("merged"), 0);
    cr_assert_eq(metric("memory_hits"), 1);
    daemon_stop(daemon);
}
