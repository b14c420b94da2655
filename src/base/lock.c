#include "base/lock.h"

#include "base/clock.h"

#include <pthread.h>

static pthread_mutex_t locks[LOCK_COUNT];
static pthread_cond_t sleepers[LOCK_COUNT];
static unsigned generation;

static void take_all(void) {
    for (int i = 0; i < LOCK_COUNT; i++)
        pthread_mutex_lock(&locks[i]);
}

static void drop_all(void) {
    for (int i = 0; i < LOCK_COUNT; i++)
        pthread_mutex_unlock(&locks[i]);
}

// A forked child makes its own: the parent's still count the threads that slept on them.
static void create_locks(void) {
    generation++;
    for (int i = 0; i < LOCK_COUNT; i++) {
        locks[i] = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
        sleepers[i] = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    }
}

static void enter_child(void) {
    drop_all();
    create_locks();
}

static void set_up(void) {
    create_locks();
    pthread_atfork(take_all, drop_all, enter_child);
}

void lock_take(lock_name name) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, set_up);
    pthread_mutex_lock(&locks[name]);
}

void lock_drop(lock_name name) {
    pthread_mutex_unlock(&locks[name]);
}

void lock_sleep(lock_name name, double seconds) {
    double end = clock_now() + seconds;
    struct timespec until = {.tv_sec = (time_t)end};
    until.tv_nsec = (long)((end - (double)until.tv_sec) * 1e9);
    pthread_cond_clockwait(&sleepers[name], &locks[name], CLOCK_MONOTONIC, &until);
}

void lock_wake(lock_name name) {
    pthread_cond_broadcast(&sleepers[name]);
}

unsigned lock_generation(void) {
    return generation;
}
