#include "base/lock.h"

#include "base/clock.h"

#include <pthread.h>

static pthread_mutex_t locks[] = {[0 ... LOCK_COUNT - 1] = PTHREAD_MUTEX_INITIALIZER};
static pthread_cond_t sleepers[] = {[0 ... LOCK_COUNT - 1] = PTHREAD_COND_INITIALIZER};
static unsigned generation;

static void take_all(void) {
    for (int i = 0; i < LOCK_COUNT; i++)
        pthread_mutex_lock(&locks[i]);
}

static void drop_all(void) {
    for (int i = 0; i < LOCK_COUNT; i++)
        pthread_mutex_unlock(&locks[i]);
}

// The child needs new conditions: the parent's still count the threads that slept on them.
static void enter_child(void) {
    generation++;
    for (int i = 0; i < LOCK_COUNT; i++)
        sleepers[i] = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    drop_all();
}

static void set_up(void) {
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
