#include "support/process.h"

#include "base/files.h"
#include "support/sandbox.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

process process_start(const char *const *arguments) {
    static atomic_int started;
    int number = ++started;
    process p = {.out_path = sandbox_write(formatted("out.%d", number), slice_of("")),
                 .err_path = sandbox_write(formatted("err.%d", number), slice_of(""))};
    p.pid = fork();
    if (p.pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        signal(SIGINT, SIG_DFL); // a shell has its background jobs ignore it
        dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
        dup2(open(p.out_path, O_WRONLY | O_CLOEXEC), STDOUT_FILENO);
        dup2(open(p.err_path, O_WRONLY | O_CLOEXEC), STDERR_FILENO);
        execvp(arguments[0], (char **)arguments);
        _exit(127);
    }
    cr_assert(p.pid > 0);
    return p;
}

outcome process_finish(process p) {
    int status = 0;
    cr_assert(TEMP_FAILURE_RETRY(waitpid(p.pid, &status, 0)) == p.pid);
    return (outcome){WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status),
                     read_whole(p.out_path).data, read_whole(p.err_path).data};
}

bool wait_a_moment(int waited) {
    usleep(2000);
    return waited < 30000;
}

bool process_is_alive(pid_t pid) {
    text status = {0};
    bool alive = file_read(formatted("/proc/%d/stat", pid), 4096, &status) == JIT_OK &&
                 !strstr(text_string(&status), ") Z ");
    text_free(&status);
    return alive;
}
