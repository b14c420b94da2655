// Each way in which ROCm is installed. The new release is the checkout's, which knows gfx942, and
// the old one is Debian's, which does not.
#include "base/files.h"
#include "base/library.h"
#include "build_config.h"
#include "compiler/choice.h"
#include "compiler/toolchain.h"
#include "support/process.h"
#include "support/sandbox.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define OLD "/usr/lib/x86_64-linux-gnu/libamdhip64.so.5"
#define SITE "/lib/python3.12/site-packages"

static void start(void) {
    sandbox_enter_cpu();
    slice name;
    for (slice rest = slice_of("HIPJIT_HIPRTC ROCM_PATH ROCM_HOME HIP_PATH VIRTUAL_ENV "
                               "CONDA_PREFIX LD_LIBRARY_PATH");
         slice_next(&rest, ' ', &name);)
        unsetenv(formatted("%.*s", SLICE_ARGS(name)));
    setenv("HOME", sandbox_path("home"), 1);
    require_installed(access(build_path("rocm/lib/libhiprtc.so.6"), F_OK) == 0 &&
                          access(OLD, F_OK) == 0 && access("/opt/rocm", F_OK) != 0,
                      "the two releases of ROCm that scripts/setup installs, and no other");
}

TestSuite(search, .init = start, .fini = sandbox_leave);

// The script runs in the folder, which it is given as $PWD, and finds the new release in $new.
static const char *make_folder(const char *name, const char *script) {
    const char *folder = sandbox_path(name);
    assert_ok(folder_create(folder));
    outcome o = RUN("sh", "-ec", formatted("new=$1; cd \"$2\"; %s", script), "sh",
                    build_path("rocm/lib"), folder);
    cr_assert_eq(o.status, 0, "%s", o.err);
    return folder;
}

// AMD's wheels have no symbolic links, so only the sonames.
static const char *install_new(const char *name) {
    return make_folder(name, "ln -s \"$new\"/*.so.* .");
}

// PyTorch's wheels drop the version from each file's name, and keep the sonames.
static const char *install_as_torch(const char *name) {
    return make_folder(name, "ln -s \"$new\"/*.so.* .; for l in hiprtc amdhip64 amd_comgr; do "
                             "rm lib$l.so.*; ln -s \"$new\"/lib$l.so .; done");
}

static const char *install_old(const char *name) {
    return make_folder(name, "ln -s " OLD " .");
}

static const char *install_command(const char *name) {
    const char *copy =
        formatted("cp '%s' '%s' .", build_path("hipjit"), build_path("hipjit-worker"));
    return formatted("%s/hipjit", make_folder(name, copy));
}

// The sanitizers bring in the system's C++ library, which is too old for the new release.
static void expect_choice(const char *command, const char *folder, const char *reason) {
#ifdef SANITIZERS
    setenv("LD_LIBRARY_PATH",
           getenv("LD_LIBRARY_PATH") ?: make_folder("c++", "ln -s \"$new\"/libstdc++.so.6 ."), 1);
#endif
    outcome o = RUN(command, "doctor", "--arch", "gfx942");
    assert_contains(o.out, formatted("HIP runtime    ok       %s/libamdhip64.so", folder));
    assert_contains(o.out, formatted("chosen because %s\n", reason));
    assert_contains(o.out, formatted("hipRTC         ok       %s/libhiprtc.so", folder));
    assert_contains(o.out, "compiles for gfx942");
}

Test(search, each_variable_names_an_installation) {
    const char *variables[] = {"CONDA_PREFIX", "HIP_PATH", "ROCM_HOME", "ROCM_PATH"};
    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        const char *folder = install_new(formatted("%s/lib", variables[i]));
        setenv(variables[i], sandbox_path(variables[i]), 1);
        expect_choice(build_path("hipjit"), folder, formatted("it is in %s", variables[i]));
    }
}

Test(search, amds_packages_in_the_active_environment) {
    setenv("VIRTUAL_ENV", sandbox_path("a [venv]*"), 1);
    expect_choice(build_path("hipjit"), install_new("a [venv]*" SITE "/_rocm_sdk_core/lib"),
                  "it is in the active Python environment");
}

Test(search, pytorch_in_the_active_environment) {
    setenv("CONDA_PREFIX", sandbox_path("conda"), 1);
    expect_choice(build_path("hipjit"), install_as_torch("conda" SITE "/torch/lib"),
                  "it is in the active Python environment");
}

Test(search, the_environment_that_holds_hipjit_need_not_be_active) {
    const char *folder = install_as_torch("venv" SITE "/torch/lib");
    const char *reason = "it is in the Python environment that holds hipjit";
    expect_choice(install_command("venv/bin"), folder, reason);
    expect_choice(install_command("venv" SITE "/hipjit"), folder, reason);
}

Test(search, the_packages_of_the_user_and_of_python_on_the_path) {
    const char *reason = "it is among the packages of python3";
    expect_choice(build_path("hipjit"), install_as_torch("home/.local" SITE "/torch/lib"), reason);
    const char *folder = install_new("venv/lib64/python3.13/dist-packages/_rocm_sdk_core/lib");
    const char *bin = make_folder("venv/bin", "ln -s /bin/false python3");
    setenv("PATH", formatted("%s:%s", bin, getenv("PATH")), 1);
    expect_choice(build_path("hipjit"), folder, reason);
}

Test(search, the_loaders_path_and_then_its_cache) {
    const char *command = install_command("bin");
    outcome o = RUN(command, "doctor");
    assert_contains(o.out, "/libamdhip64.so.5 compiles for gfx90a");
    assert_contains(o.out, "chosen because it is on the loader's path");
    setenv("LD_LIBRARY_PATH", install_new("elsewhere"), 1);
    expect_choice(command, sandbox_path("elsewhere"), "it is on the loader's path");
}

static const char *located(void) {
    text compiler = {0};
    toolchain_locate(&(settings){0}, BACKEND_HIP, &compiler);
    const char *path = formatted("%s", text_string(&compiler));
    text_free(&compiler);
    return path;
}

// Gives the stamp.
static const char *compile(worker *w, const char *arch, const char **account) {
    compile_job job = {.source = "extern \"C\" __attribute__((global)) void k() {}"};
    assert_ok(target_parse(slice_of(arch), &job.target));
    option_lists lists;
    toolchain_set_options(&job, (source_needs){0}, &lists);
    compiled result = {0};
    text said = {0};
    assert_ok(choice_compile(&(settings){0}, w, &job, &result, &said));
    const char *stamp = formatted("%s", result.stamp.data);
    *account = formatted("%s", said.data);
    compiled_free(&result);
    text_free(&said);
    return stamp;
}

Test(search, what_the_process_has_loaded_comes_first_even_for_a_running_worker) {
#ifdef SANITIZERS
    sandbox_leave();
    cr_skip_test("skipped: the sanitizers have loaded a C++ library that is too old for ROCm");
#endif
    install_old("old/lib");
    setenv("ROCM_PATH", sandbox_path("old"), 1);
    const char *torch = install_as_torch("torch/lib"), *account = NULL;
    worker w = {0};
    assert_contains(compile(&w, "gfx90a", &account), sandbox_path("old/lib/libamdhip64.so.5"));

    cr_assert(dlopen(formatted("%s/libamdhip64.so", torch), RTLD_LAZY), "%s", dlerror());
    cr_assert_str_eq(located(), formatted("%s/libhiprtc.so", torch));
    const char *stamp = compile(&w, "gfx942", &account);
    assert_contains(account, "this process has loaded");
    assert_contains(stamp, formatted("%s/libamd_comgr.so\n", torch));
    cr_assert_null(strstr(stamp, "libamd_comgr.so.2"), "%s", stamp);
    worker_stop(&w);
}

Test(search, a_compiler_that_lacks_the_target_gives_way_once) {
    install_old("old/lib");
    setenv("ROCM_PATH", sandbox_path("old"), 1);
    worker w = {0};
    const char *account = NULL;
    pid_t first = 0;
    for (int round = 0; round < 2; round++) {
        assert_contains(compile(&w, "gfx942", &account), "libhiprtc.so.6");
        assert_contains(account, "unknown target 'gfx942'");
        cr_assert(!round || w.process.pid == first);
        first = w.process.pid;
    }
    cr_assert_null(strstr(compile(&w, "gfx90a", &account), "libhiprtc.so.6"));
    worker_stop(&w);
}

Test(search, the_code_of_a_stand_in_hits_until_the_first_compiler_changes) {
    const char *broken = make_folder("broken/lib", "echo no library >libhiprtc.so.7");
    setenv("ROCM_PATH", sandbox_path("broken"), 1);
    assert_contains(HIPJIT("doctor", "--arch", "gfx942").out, "compiles for gfx942");
    assert_contains(HIPJIT("compile", "x", "--arch", "gfx942").err, "compiled");
    assert_contains(HIPJIT("compile", "x", "--arch", "gfx942").err, "cache hit");
    RUN("touch", "-d", "tomorrow", formatted("%s/libhiprtc.so.7", broken));
    assert_contains(HIPJIT("compile", "x", "--arch", "gfx942").err, "compiled");
}

Test(search, a_target_that_none_knows_names_each_compiler) {
    outcome o = HIPJIT("compile", "x", "--arch", "gfx1250-strict:xnack-");
    cr_assert_eq(o.status, 1);
    assert_contains(o.err, "unknown target 'gfx1250-strict:xnack-'");
    assert_contains(o.err, "libhiprtc.so.6 knows: ");
    assert_contains(o.err, "libamdhip64.so.5 knows: ");
}

Test(search, a_named_compiler_never_gives_way) {
    setenv("HIPJIT_HIPRTC", OLD, 1);
    assert_contains(HIPJIT("compile", "x", "--arch", "gfx942").err, "unknown target 'gfx942'");
}

Test(search, a_comgr_that_cannot_load_is_named) {
    const char *folder = install_as_torch("torch/lib");
    make_folder("torch/lib", "rm libamd_comgr.so; echo no library >libamd_comgr.so");
    setenv("HIPJIT_HIPRTC", formatted("%s/libhiprtc.so", folder), 1);
    assert_contains(HIPJIT("compile", "x", "--arch", "gfx942").err, "cannot load the comgr of");
}

Test(search, the_daemon_finds_what_its_client_does) {
    install_as_torch("venv" SITE "/torch/lib");
    setenv("VIRTUAL_ENV", sandbox_path("venv"), 1);
    const char *command = install_command("bin");
    process daemon = process_start((const char *[]){command, "serve", NULL});
    wait_until(HIPJIT("status").status == 0);
    assert_contains(RUN(command, "compile", "x", "--arch", "gfx942").err, "served by the daemon");
    HIPJIT("stop");
    process_finish(daemon);
}
