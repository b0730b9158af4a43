/* Preloaded into redis-server. It then runs only when it is given a turn, and until it has nothing left to do. Its
 * wall clock is the simulator's. Its monotonic clock stands still, so its cron never runs. */
#include "turn.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <time.h>

static sim_turn *shared(void) {
    static sim_turn *turn;
    if (!turn)
        turn = mmap(NULL, sizeof *turn, PROT_READ | PROT_WRITE, MAP_SHARED, SIM_TURN_DESCRIPTOR, 0);
    if (turn == MAP_FAILED)
        abort();
    return turn;
}

int gettimeofday(struct timeval *restrict now, void *restrict zone) {
    (void)zone;
    *now = (struct timeval){.tv_sec = shared()->now_us / 1000000, .tv_usec = shared()->now_us % 1000000};
    return 0;
}

time_t time(time_t *copy) {
    time_t now = shared()->now_us / 1000000;
    return copy ? *copy = now : now;
}

int clock_gettime(clockid_t clock, struct timespec *now) {
    int64_t us = clock == CLOCK_REALTIME ? shared()->now_us : 1000000;
    *now = (struct timespec){.tv_sec = us / 1000000, .tv_nsec = us % 1000000 * 1000};
    return 0;
}

FILE *fopen64(const char *restrict path, const char *restrict mode) {
    if (strcmp(path, "/dev/urandom") == 0)
        return fmemopen(shared()->entropy, sizeof shared()->entropy, "r");
    FILE *(*next)(const char *, const char *);
    *(void **)&next = dlsym(RTLD_NEXT, "fopen64");
    return next(path, mode);
}

FILE *fopen(const char *restrict path, const char *restrict mode) {
    return fopen64(path, mode);
}

int epoll_wait(int set, struct epoll_event *events, int most, int timeout_ms) {
    (void)timeout_ms;
    int count;
    while ((count = epoll_pwait(set, events, most, 0, NULL)) == 0) {
        sem_post(&shared()->idle);
        while (sem_wait(&shared()->go) != 0) {
        }
    }
    return count;
}
