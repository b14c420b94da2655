// Whatever a compiler does, the caller gets an error, lives, and can compile again.
#include "base/files.h"
#include "compiler/toolchain.h"
#include "compiler/worker.h"
#include "jit/context.h"
#include "support/process.h"
#include "support/sandbox.h"

#include <dirent.h>
#include <elf.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

TestSuite(worker, .init = sandbox_enter_cpu, .fini = sandbox_leave);

static const char empty_kernel[] =
    "extern \"C\" __attribute__((global)) void k(int *p) { *p = 1; }";

// `code` may be NULL.
static jit_status compile(worker *w, const char *arch, const char *source, text *code) {
    arena a = {0};
    settings s;
    text compiler = {0};
    compiled result = {0};
    compile_job job = {.source = source};
    assert_ok(settings_load(&s, NULL, &a));
    assert_ok(target_parse(slice_of(arch), &job.target));
    toolchain_locate(&s, job.target.backend, &compiler);
    job.compiler = compiler.data;
    option_lists lists;
    toolchain_set_options(&job, (source_needs){0}, &lists);
    jit_status status = worker_compile(w, &job, &result);
    if (code)
        text_append(code, result.code.data, result.code.size);
    compiled_free(&result);
    text_free(&compiler);
    arena_free(&a);
    return status;
}

static int temporary_files(void) {
    DIR *folder = opendir(sandbox_path("tmp"));
    int count = -2;
    while (readdir(folder))
        count++;
    closedir(folder);
    return count;
}

// A C compiler that says who it and its worker are, and then hangs.
static void use_hanging_compiler(void) {
    const char *path = sandbox_write(
        "hang",
        slice_of(formatted("#!/bin/sh\necho $PPID $$ >%1$s.new\nmv %1$s.new %1$s\nexec sleep 600\n",
                           sandbox_path("pids"))));
    chmod(path, 0700);
    setenv("HIPJIT_CC", path, 1);
}

static void wait_for_hang(pid_t *worker_pid, pid_t *compiler_pid) {
    const char *path = sandbox_path("pids");
    wait_until(access(path, F_OK) == 0);
    char *rest = NULL;
    *worker_pid = (pid_t)strtol(read_whole(path).data, &rest, 10);
    *compiler_pid = (pid_t)strtol(rest, NULL, 10);
}

Test(worker, one_process_serves_many_compiles_and_leaves_no_files) {
    worker w = {0};
    assert_ok(compile(&w, "gfx90a", empty_kernel, NULL));
    pid_t first = w.process.pid;
    assert_ok(compile(&w, "cpu", "int f(void) { return 1; }", NULL));
    assert_fails(compile(&w, "gfx90a", "not a kernel", NULL), JIT_ERROR_COMPILE, "error");
    assert_ok(compile(&w, "gfx1030", empty_kernel, NULL));
    cr_assert(w.process.pid == first && temporary_files() == 0);
    worker_stop(&w);
    cr_assert(!process_is_alive(first));
}

Test(worker, an_unknown_target_is_refused_before_it_can_crash_hiprtc) {
    worker w = {0};
    assert_fails(compile(&w, "gfx9999", empty_kernel, NULL), JIT_ERROR_COMPILE,
                 "unknown target 'gfx9999'");
    assert_contains(jit_last_error(), " gfx90a ");
    pid_t first = w.process.pid;
    assert_fails(compile(&w, "gfx1030:xnack-", empty_kernel, NULL), JIT_ERROR_COMPILE,
                 "a feature that it lacks");
    assert_ok(compile(&w, "gfx90a:xnack-", empty_kernel, NULL));
    cr_assert(w.process.pid == first);
    worker_stop(&w);
}

static void *kill_when_hung(void *unused) {
    pid_t worker_pid = 0, compiler_pid = 0;
    wait_for_hang(&worker_pid, &compiler_pid);
    kill(worker_pid, SIGKILL);
    return unused;
}

Test(worker, killed_while_compiling) {
    use_hanging_compiler();
    worker w = {0};
    pthread_t killer;
    pthread_create(&killer, NULL, kill_when_hung, NULL);
    assert_fails(compile(&w, "cpu", "", NULL), JIT_ERROR_COMPILE, "killed by SIGKILL");
    pthread_join(killer, NULL);
    pid_t worker_pid = 0, compiler_pid = 0;
    wait_for_hang(&worker_pid, &compiler_pid);
    wait_until(!process_is_alive(compiler_pid));
    cr_assert(temporary_files() == 0);
    assert_ok(compile(&w, "gfx90a", empty_kernel, NULL));
    worker_stop(&w);
}

Test(worker, killed_while_idle_it_is_replaced_unnoticed) {
    signal(SIGCHLD, SIG_IGN); // as some hosts do, so that no child can be waited for
    worker w = {0};
    assert_ok(compile(&w, "gfx90a", empty_kernel, NULL));
    kill(w.process.pid, SIGKILL);
    wait_until(!process_is_alive(w.process.pid));
    assert_ok(compile(&w, "gfx90a", empty_kernel, NULL));
    worker_stop(&w);
}

Test(worker, a_compile_has_a_time_limit) {
    use_hanging_compiler();
    worker w = {.time_limit = 0.3};
    assert_fails(compile(&w, "cpu", "", NULL), JIT_ERROR_COMPILE, "stopped after 0.3 seconds");
    cr_assert(temporary_files() == 0);
    w.time_limit = 0;
    assert_ok(compile(&w, "gfx90a", empty_kernel, NULL));
    worker_stop(&w);
}

Test(worker, ends_with_its_parent_even_in_mid_compile) {
    use_hanging_compiler();
    process host =
        process_start((const char *[]){build_path("hipjit"), "run", "x", "--values", "1", NULL});
    pid_t worker_pid = 0, compiler_pid = 0;
    wait_for_hang(&worker_pid, &compiler_pid);
    cr_assert(temporary_files() == 1);
    kill(host.pid, SIGKILL);
    process_finish(host);
    wait_until(!process_is_alive(worker_pid) && !process_is_alive(compiler_pid));
    cr_assert(temporary_files() == 0);
}

Test(worker, a_missing_temporary_folder) {
    setenv("TMPDIR", sandbox_path("absent"), 1);
    cr_assert(!jit_unary("x + 1", F32));
    assert_contains(jit_last_error(),
                    formatted("temporary folder %s: No such file", sandbox_path("absent")));
    assert_ok(folder_create(sandbox_path("absent")));
    assert_made(jit_unary("x + 1", F32));
}

Test(worker, a_full_temporary_folder) {
    // In a mount namespace of its own, a shell makes a small disk, fills it, and later empties it.
    const char *script =
        "mount -t tmpfs -o size=16m none \"$TMPDIR\" || exit 77\n"
        "cat /dev/zero >\"$TMPDIR/filler\" 2>/dev/null\n"
        "for arch in gfx90a cpu; do \"$0\" compile 'sin(x)' --arch $arch; echo $?; done\n"
        "rm \"$TMPDIR/filler\"; ls -A \"$TMPDIR\"\n"
        "\"$0\" compile 'sin(x)' --arch gfx90a; echo $?";
    require_installed(RUN("unshare", "-rm", "true").status == 0, "mount namespaces");
    outcome o = RUN("unshare", "-rm", "sh", "-c", script, build_path("hipjit"));
    cr_assert_str_eq(o.out, "1\n1\n0\n", "%s%s", o.out, o.err);
    const char *message = formatted("the temporary folder %s is full", sandbox_path("tmp"));
    assert_contains(o.err, message);
    assert_contains(strstr(o.err, message) + 1, message);
}

Test(worker, a_missing_or_wrong_compiler_or_worker_says_what_to_do) {
    const char *settings[][3] = {
        {"HIPJIT_HIPRTC", "/absent/libhiprtc.so", "set HIPJIT_HIPRTC"},
        {"HIPJIT_HIPRTC", "libm.so.6", "is not hipRTC"},
        {"HIPJIT_WORKER", "/absent/worker", "cannot start /absent/worker"},
        {"HIPJIT_WORKER", "/bin/false", "exited with status 1"},
    };
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        outcome o = RUN("env", formatted("%s=%s", settings[i][0], settings[i][1]),
                        build_path("hipjit"), "compile", "x", "--arch", "gfx90a");
        cr_assert(o.status == 1);
        assert_contains(o.err, settings[i][2]);
    }
    setenv("HIPJIT_CC", "no-such-compiler", 1);
    cr_assert(!jit_unary("x", F32));
    assert_contains(jit_last_error(), "install gcc or clang");
}

Test(worker, the_same_source_gives_the_same_code_whatever_the_environment) {
    require_recent_hiprtc();
    const char *source =
        "extern \"C\" __attribute__((global)) void k(float *p) { *p = p[1]*p[2] + p[3]; }";
    text code[2] = {0};
    for (int i = 0; i < 2; i++) {
        worker w = {0};
        assert_ok(compile(&w, "gfx1100", source, &code[i]));
        worker_stop(&w);
        setenv("HIPRTC_COMPILE_OPTIONS_APPEND", "-O0 -ffp-contract=fast", 1);
        setenv("GPU_ENABLE_WGP_MODE", "0", 1);
    }
    cr_assert(code[0].size && slices_equal(text_slice(&code[0]), text_slice(&code[1])));
    text_free(&code[0]);
    text_free(&code[1]);
}

Test(worker, a_hit_starts_no_worker) {
    for (int round = 0; round < 2; round++) {
        jit_context *c = jit_context_create(NULL);
        assert_made(jit_unary_in(c, "x + 1", F32));
        cr_assert((c->supply.workers.idle_count != 0) == (round == 0));
        jit_context_destroy(c);
    }
}

// A daemon closes these and opens them again, with dup2 onto whatever has the number by then.
Test(worker, keeps_clear_of_standard_descriptors_that_the_host_has_closed) {
    int saved[3];
    for (int i = 0; i < 3; i++)
        saved[i] = dup(i);
    for (int i = 0; i < 3; i++)
        close(i);
    worker w = {0};
    jit_status status = compile(&w, "cpu", "int k;", NULL);
    pid_t first = w.process.pid;
    for (int i = 0; i < 3; i++) {
        dup2(saved[i], i);
        close(saved[i]);
    }
    assert_ok(status);
    assert_ok(compile(&w, "cpu", "int k;", NULL));
    cr_assert(w.process.pid == first);
    worker_stop(&w);
}

Test(worker, a_hint_whose_value_is_refused_is_dropped_alone) {
    setenv("HIPJIT_NVRTC", build_path("tests/libnvrtc_double.so"), 1);
    worker w = {0};
    text options = {0};
    assert_ok(compile(&w, "sm_90", empty_kernel, &options));
    assert_contains(options.data, "--minimal");
    text_free(&options);
    worker_stop(&w);
}

Test(worker, is_replaced_when_its_compiler_is_upgraded) {
    const char *library =
        sandbox_write("nvrtc", read_whole(build_path("tests/libnvrtc_double.so")));
    setenv("HIPJIT_NVRTC", library, 1);
    worker w = {0};
    assert_ok(compile(&w, "sm_90", empty_kernel, NULL));
    pid_t first = w.process.pid;
    cr_assert_eq(RUN("touch", "-d", "tomorrow", library).status, 0);
    assert_ok(compile(&w, "sm_90", empty_kernel, NULL));
    cr_assert_neq(w.process.pid, first);
    worker_stop(&w);
}

Test(worker, one_found_by_the_loader_hits_until_the_library_path_offers_another) {
    const char *folders[] = {sandbox_path("tmp"), sandbox_path("")};
    const char *names[] = {"tmp/libdouble.so", "libdouble.so"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        sandbox_write(names[i], read_whole(build_path("tests/libnvrtc_double.so")));
    cr_assert_eq(RUN("touch", "-d", "tomorrow", sandbox_path(names[1])).status, 0);
    setenv("HIPJIT_NVRTC", "libdouble.so", 1);
    const char *cases[][2] = {{folders[0], "compiled"},
                              {formatted("/absent:%s:%s", folders[0], folders[1]), "cache hit"},
                              {formatted("%s:%s", folders[1], folders[0]), "compiled"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        setenv("LD_LIBRARY_PATH", cases[i][0], 1);
        assert_contains(HIPJIT("compile", "x", "--arch", "sm_90").err, cases[i][1]);
    }
}

Test(worker, code_objects_are_of_a_version_that_every_rocm_6_loads) {
    require_recent_hiprtc();
    enum { ABI_OF_VERSION_5 = 3 };
    worker w = {0};
    text code = {0};
    assert_ok(compile(&w, "gfx942", empty_kernel, &code));
    cr_assert_leq(code.data[EI_ABIVERSION], ABI_OF_VERSION_5);
    text_free(&code);
    worker_stop(&w);
}
