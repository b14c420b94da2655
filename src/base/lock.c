#include "base/lock.h"

#include <pthread.h>

static pthread_mutex_t locks[LOCK_COUNT];

static void take_all(void) {
    for (int i = 0; i < LOCK_COUNT; i++)
        pthread_mutex_lock(&locks[i]);
}

static void drop_all(void) {
    for (int i = 0; i < LOCK_COUNT; i++)
        pthread_mutex_unlock(&locks[i]);
}

static void create_locks(void) {
    for (int i = 0; i < LOCK_COUNT; i++)
        pthread_mutex_init(&locks[i], NULL);
    pthread_atfork(take_all, drop_all, drop_all);
}

void lock_take(lock_name name) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, create_locks);
    pthread_mutex_lock(&locks[name]);
}

void lock_drop(lock_name name) {
    pthread_mutex_unlock(&locks[name]);
}
