/* The poller, the background thread, the clock and randomness. The linker sends the module's calls of each `name` to
 * `__wrap_name`. */
#include "system.h"

#include "net/poller.h"
#include "net/thread.h"

#include <errno.h>
#include <setjmp.h>
#include <stdio.h>

#pragma GCC diagnostic ignored "-Wmissing-prototypes"

#define EVENTS_AT_ONCE 64

sim_machine sim = {.alarm = RL_NEVER};
const bool rl_poller_nests = true;

static void *(*thread_body)(void *);
static jmp_buf thread_sleeps;
static bool thread_has_polled;
static const rl_loop *slept_on;

static bool loop_is_ready(const rl_loop *loop);

static bool is_readable(const rl_watch *watch) {
    return watch->inner ? loop_is_ready(watch->inner) : sim_readable(watch->fd);
}

static bool is_writable(const rl_watch *watch) {
    return watch->writing && sim_writable(watch->fd);
}

static bool loop_is_ready(const rl_loop *loop) {
    RL_EACH(at, &loop->watches)
        if (is_readable(RL_CONTAINER(at, rl_watch, in_loop)) || is_writable(RL_CONTAINER(at, rl_watch, in_loop)))
            return true;
    return false;
}

int rl_poller_open(rl_loop *loop) {
    loop->poller = sim_descriptor_open();
    return sim_descriptor_open();
}

bool rl_poller_update(const rl_watch *watch, rl_watch_change change) {
    (void)watch, (void)change;
    return true;
}

void rl_poller_ring(const rl_loop *loop) {
    sim_ring(loop->bell.fd);
}

bool rl_poller_wait(rl_loop *loop, int timeout_ms, bool asleep) {
    bool undisturbed = true;
    if (asleep) {
        rl_loop_begin_sleep(loop);
        if (timeout_ms && !loop_is_ready(loop)) {
            slept_on = loop;
            undisturbed = sim_sleep(timeout_ms < 0 ? RL_NEVER : sim.now + timeout_ms * RL_MS);
            slept_on = NULL;
        }
        rl_loop_end_sleep(loop);
    }
    loop->polled_at = sim.now;
    struct {
        int fd;
        bool readable, writable;
    } events[EVENTS_AT_ONCE];
    int count = 0;
    RL_EACH(at, &loop->watches) {
        const rl_watch *watch = RL_CONTAINER(at, rl_watch, in_loop);
        events[count].fd = watch->fd;
        events[count].readable = is_readable(watch);
        events[count].writable = is_writable(watch);
        if ((events[count].readable || events[count].writable) && ++count == EVENTS_AT_ONCE)
            break;
    }
    for (int at = 0; at < count; at++)
        rl_watch_notify(events[at].fd, events[at].readable, events[at].writable);
    return undisturbed;
}

bool sim_sleeper_is_ready(void) {
    return slept_on && loop_is_ready(slept_on);
}

bool rl_alarm_open(rl_error *error) {
    (void)error;
    return true;
}

void rl_alarm_close(void) {
    sim.alarm = RL_NEVER;
}

void rl_alarm_set(rl_time when) {
    sim.alarm = when;
}

/* The thread keeps nothing on its stack from one sleep to the next. So it is left here, and started anew. */
void rl_alarm_wait(rl_time when) {
    (void)when;
    if (thread_has_polled) {
        rl_loop_begin_sleep(rl_thread_loop());
        longjmp(thread_sleeps, 1);
    }
    thread_has_polled = true;
    if (sim.alarm <= sim.now)
        sim.alarm = RL_NEVER;
    rl_loop_wait(rl_thread_loop(), sim.now);
}

void sim_run_thread(void) {
    thread_has_polled = false;
    if (!thread_body)
        return;
    if (setjmp(thread_sleeps) == 0)
        thread_body(NULL);
}

bool sim_thread_is_ready(void) {
    return thread_body && loop_is_ready(rl_thread_loop());
}

/* Other threads look up names and read TLS files, which no simulated client needs. */
int __wrap_rl_spawn(pthread_t *thread, void *(*run)(void *), void *argument) {
    if (argument)
        return EAGAIN;
    *thread = pthread_self();
    thread_body = run;
    rl_thread_loop()->sleeping = true;
    return 0;
}

int __wrap_pthread_join(pthread_t thread, void **result) {
    (void)thread, (void)result;
    sim_run_thread();
    thread_body = NULL;
    return 0;
}

/* These three would keep the copy loaded, or point into it afterwards. */
void *__wrap_dlopen(const char *path, int flags) {
    (void)path, (void)flags;
    return NULL;
}

int __wrap_atexit(void (*handler)(void)) {
    (void)handler;
    return 0;
}

int __wrap_pthread_atfork(void (*before)(void), void (*in_parent)(void), void (*in_child)(void)) {
    (void)before, (void)in_parent, (void)in_child;
    return 0;
}

int __wrap_clock_gettime(clockid_t clock, struct timespec *now) {
    *now = rl_timespec(sim.now + (clock == CLOCK_REALTIME ? sim.wall_offset : 0));
    return 0;
}

int __wrap_nanosleep(const struct timespec *span, struct timespec *left) {
    (void)left;
    return sim_sleep(sim.now + span->tv_sec * RL_SECOND + span->tv_nsec / 1000) ? 0 : -1;
}

int __wrap_getentropy(void *target, size_t size) {
    for (size_t at = 0; at < size; at++) {
        sim.entropy = sim.entropy * 6364136223846793005U + 1442695040888963407U;
        ((unsigned char *)target)[at] = (unsigned char)(sim.entropy >> 56);
    }
    return 0;
}

int __wrap_getpid(void) {
    return sim.pid;
}

int __wrap_gethostname(char *name, size_t size) {
    (void)snprintf(name, size, "simulated");
    return 0;
}
