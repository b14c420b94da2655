#include "device/cpu_threads.h"

#include <pthread.h>
#include <signal.h>
#include <stdbool.h>

// A thread that waits in a pool joins in about this many times sooner than a new one.
enum { POOL_HEAD_START = 8 };

static _Thread_local thread_lender lent;

void cpu_threads_borrow(thread_lender lender) {
    lent = lender;
}

uint64_t cpu_threads_worth(uint64_t elements, uint64_t elements_to_start) {
    return elements * (lent ? POOL_HEAD_START : 1) / elements_to_start;
}

typedef struct {
    unsigned number, parts;
    thread_work work;
    void *job;
} tree_thread;

static bool start(pthread_t *id, void *(*run)(void *), tree_thread *thread) {
    pthread_attr_t attributes;
    sigset_t all;
    sigfillset(&all);
    pthread_attr_init(&attributes);
    pthread_attr_setsigmask_np(&attributes, &all);
    bool started = pthread_create(id, &attributes, run, thread) == 0;
    pthread_attr_destroy(&attributes);
    return started;
}

// Threads start as a binary tree, so that many are at work soon, and none outlives the launch:
// there is no pool to repair after a fork. The parent of one that fails to start does its work.
static void *run_tree(void *self) {
    const tree_thread *thread = self;
    tree_thread children[2] = {*thread, *thread};
    pthread_t ids[2];
    bool started[2];
    for (unsigned i = 0; i < 2; i++) {
        children[i].number = 2 * thread->number + 1 + i;
        started[i] = children[i].number < thread->parts && start(&ids[i], run_tree, &children[i]);
    }
    thread->work(thread->number, thread->number + 1, thread->job);
    for (unsigned i = 0; i < 2; i++)
        if (started[i])
            pthread_join(ids[i], NULL);
        else if (children[i].number < thread->parts)
            run_tree(&children[i]);
    return NULL;
}

void cpu_threads_run(unsigned parts, thread_work work, void *job) {
    if (parts == 1)
        work(0, 1, job);
    else if (!lent || lent(0, parts, 1, work, job) != 0)
        run_tree(&(tree_thread){0, parts, work, job});
}
