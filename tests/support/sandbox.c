#include "support/sandbox.h"

#include "base/files.h"
#include "base/settings.h"
#include "compiler/toolchain.h"

#include <limits.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char folder[] = "/tmp/hipjit-test-XXXXXX";
static arena strings;

static const char *keep(slice s) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    const char *copy = arena_copy(&strings, s);
    pthread_mutex_unlock(&lock);
    return copy ? copy : "out of memory";
}

const char *formatted(const char *format, ...) {
    char *string = NULL;
    va_list arguments;
    va_start(arguments, format);
    int size = vasprintf(&string, format, arguments);
    va_end(arguments);
    cr_assert(size >= 0);
    const char *copy = keep((slice){string, (size_t)size});
    free(string);
    return copy;
}

const char *sandbox_path(const char *name) {
    return formatted("%s/%s", folder, name);
}

const char *build_path(const char *name) {
    char self[PATH_MAX];
    cr_assert(realpath("/proc/self/exe", self));
    for (int level = 0; level < 2; level++)
        *strrchr(self, '/') = '\0';
    return formatted("%s/%s", self, name);
}

const char *source_path(const char *name) {
    return build_path(formatted("../%s", name));
}

void sandbox_enter(void) {
    cr_assert(mkdtemp(folder));
#define CLEAR(field, variable, meaning)                                                            \
    if (!strstr("device hiprtc nvrtc cc", #field))                                                 \
        unsetenv(variable);
    SETTINGS(CLEAR)
    setenv("HIPJIT_CACHE_DIR", sandbox_path("cache"), 1);
    setenv("HIPJIT_SOCKET", sandbox_path("socket"), 1);
    setenv("TMPDIR", sandbox_path("tmp"), 1);
    assert_ok(folder_create(sandbox_path("tmp")));
}

void sandbox_enter_cpu(void) {
    sandbox_enter();
    setenv("HIPJIT_DEVICE", "cpu", 1);
}

void sandbox_leave(void) {
    folder_remove(folder);
}

const char *sandbox_write(const char *name, slice contents) {
    const char *path = sandbox_path(name);
    assert_ok(file_replace(path, &contents, 1));
    return path;
}

slice read_whole(const char *path) {
    text contents = {0};
    assert_ok(file_read(path, SIZE_MAX / 4, &contents));
    slice kept = {keep(text_slice(&contents)), contents.size};
    text_free(&contents);
    return kept;
}

void require_installed(bool present, const char *what) {
    if (present)
        return;
    cr_assert(!environment_get("CI"), "CI needs %s", what);
    sandbox_leave();
    cr_skip_test("skipped: it needs %s", what);
}

void require_recent_hiprtc(void) {
    settings s;
    text compiler = {0};
    assert_ok(settings_load(&s, NULL, &strings));
    toolchain_locate(&s, BACKEND_HIP, &compiler);
    const char *path = strchr(text_string(&compiler), '/');
    bool recent = path && !strstr(path, ".so.5");
    text_free(&compiler);
    require_installed(recent, "hipRTC from ROCm 6 or later");
}

size_t size_cap(size_t wanted) {
    const char *cap = environment_get("HIPJIT_TEST_MAX_ELEMENTS");
    return cap ? MIN(wanted, strtoull(cap, NULL, 10)) : wanted;
}
