// HIPJIT_RECORD.
#include "deploy/manifest.h"
#include "jit/kernel.h"
#include "supply/user_source.h"
#include "support/process.h"
#include "support/sandbox.h"

#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/wait.h>
#include <unistd.h>

TestSuite(record, .init = sandbox_enter_cpu, .fini = sandbox_leave);

static jit_context *recording(void) {
    jit_context *c = jit_context_create(&(jit_options){.record = sandbox_path("m")});
    assert_made(c);
    return c;
}

static jit_status ask(jit_context *c, const char *kernel, jit_dtype dtype) {
    jit_kernel *k = NULL;
    return kernel_intern(c, slice_of(kernel), dtype, &k);
}

static const char *recorded(void) {
    return read_whole(sandbox_path("m")).data;
}

Test(record, each_kernel_becomes_one_line_once) {
    sandbox_write("m", slice_of("# kept\r\nf32 -x\r\nf16 x"));
    jit_context *c = recording();
    assert_made(jit_backward(jit_unary_in(c, "t = x*x; # square\r\n t/* a\nb */- -x // end", F32)));
    assert_ok(ask(c, "f(a: f16,\n  b: f16) -> f16 {\n  a*b\n}\n", JIT_NO_DTYPE));
    assert_ok(ask(c, " -x", F32));
    assert_ok(ask(c, "x", F16));
    cr_assert_neq(ask(c, "x +", F16), JIT_OK);
    jit_context_destroy(c);
    cr_assert_str_eq(recorded(), "# kept\r\nf32 -x\r\nf16 x\n"
                                 "f32 t = x*x; t - -x\n"
                                 "f32 backward t = x*x; t - -x\n"
                                 "f(a: f16, b: f16) -> f16 { a*b }\n");
}

Test(record, open_types_are_written_out_once_they_are_known) {
    jit_context *c = recording();
    jit_kernel *k = jit_define_in(c, "f(a: T, b) -> T { T(a*b) }");
    assert_made(jit_backward_for(k, "b"));
    cr_assert(access(sandbox_path("m"), F_OK) != 0);
    assert_made(jit_for_types(k, (jit_dtype[]){I32, I32}, 2));
    assert_made(jit_for_types(k, (jit_dtype[]){F16, F32}, 2));
    assert_ok(jit_prepare(k));
    jit_context_destroy(c);
    cr_assert_str_eq(recorded(), "f(a: i32, b: i32) -> i32 { i32(a*b) }\n"
                                 "f(a: f16, b: f32) -> f16 { f16(a*b) }\n"
                                 "backward[b] f(a: f16, b: f32) -> f16 { f16(a*b) }\n");
}

Test(record, a_source_reads_back_as_the_same_bytes) {
    const jit_source_code code = {.text = "// \"quoted\" \\ \t caf\xC3\xA9 # 100%s\r\n\f\n",
                                  .entry = "k",
                                  .options = (const char *[]){"-DA=\"a\r\nb\"", "-O1"},
                                  .option_count = 2,
                                  .headers = (jit_header[]){{"z.h", ""}, {"a/b.h", "1\n2"}},
                                  .header_count = 2};
    jit_context *c = recording();
    cr_assert_null(jit_source_in(c, &code)); // the CPU cannot run it, but can record it
    jit_context_destroy(c);
    manifest m = {0};
    text bytes = {0};
    assert_ok(manifest_read(&m, sandbox_path("m")));
    assert_ok(user_source_write(&code, &bytes));
    cr_assert(m.count == 1 && slices_equal(m.kernels[0].text, text_slice(&bytes)));
    text_free(&bytes);
    manifest_free(&m);
}

Test(record, many_processes_write_whole_lines_and_lose_none) {
    enum { PROCESSES = 16, KERNELS = 200 };
    for (int i = 0; i < PROCESSES; i++) {
        if (fork() != 0)
            continue;
        jit_context *c = jit_context_create(&(jit_options){.record = sandbox_path("m")});
        for (int n = 0; n < KERNELS / 2; n++)
            if (ask(c, formatted("x + %d", (i * 25 + n) % KERNELS), F16) != JIT_OK)
                _exit(1);
        _exit(0);
    }
    for (int i = 0, status = 0; i < PROCESSES; i++)
        cr_assert(wait(&status) > 0 && status == 0);
    manifest m = {0};
    assert_ok(manifest_read(&m, sandbox_path("m")));
    cr_assert_eq(m.count, KERNELS);
    cr_assert_str_eq(RUN("grep", "-c", "", sandbox_path("m")).out, "200\n");
    manifest_free(&m);
}

Test(record, a_held_lock_or_a_removed_file_loses_nothing) {
    jit_context *c = recording();
    assert_ok(ask(c, "x + 1", F16));
    unlink(sandbox_path("m"));
    int holder = open(sandbox_write("m", slice_of("")), O_RDONLY);
    cr_assert(flock(holder, LOCK_EX) == 0);
    assert_ok(ask(c, "x  + 1", F16));
    close(holder);
    jit_context_destroy(c);
    cr_assert_str_eq(recorded(), "f16 x + 1\n");
}

Test(record, a_manifest_that_cannot_be_written_is_an_error) {
    jit_context *c = jit_context_create(&(jit_options){.record = sandbox_path("no/m")});
    assert_fails(ask(c, "x", F16), JIT_ERROR_SYSTEM, "HIPJIT_RECORD");
    jit_context_destroy(c);
}
