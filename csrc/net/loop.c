#include "net/loop.h"

#include "net/poller.h"
#include "net/thread.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#define FRESH_FOR ((rl_time)100)

static rl_list loops = {&loops, &loops};

/* Events name descriptors, not watches: a watch may be freed while another thread holds its event. */
static rl_watch **watches;
static size_t watch_capacity;

static bool make_room(int fd) {
    if ((size_t)fd < watch_capacity)
        return true;
    size_t capacity = 2 * (size_t)fd + 64;
    rl_watch **grown = realloc(watches, capacity * sizeof(rl_watch *));
    if (!grown)
        return false;
    memset(grown + watch_capacity, 0, (capacity - watch_capacity) * sizeof(rl_watch *));
    watches = grown;
    watch_capacity = capacity;
    return true;
}

static bool watch_add(rl_watch *watch, rl_loop *loop, int fd) {
    *watch = (rl_watch){.loop = loop, .fd = fd, .inner = watch->inner, .ready = watch->ready};
    if (!make_room(fd) || !rl_poller_update(watch, RL_WATCH_ADDED)) {
        watch->loop = NULL;
        return false;
    }
    watches[fd] = watch;
    rl_list_push(&loop->watches, &watch->in_loop);
    return true;
}

static void watch_remove(rl_watch *watch) {
    if (!watch->loop)
        return;
    rl_poller_update(watch, RL_WATCH_REMOVED);
    rl_list_remove(&watch->in_loop);
    watches[watch->fd] = NULL;
    watch->loop = NULL;
}

bool rl_watch_start(rl_watch *watch, rl_loop *loop, int fd, rl_error *error) {
    if (fd < 0)
        return rl_fail_errno(error, "cannot open a descriptor", errno);
    if (watch_add(watch, loop, fd))
        return true;
    rl_fail_errno(error, "cannot watch a descriptor", errno);
    close(fd);
    return false;
}

void rl_watch_writing(rl_watch *watch, bool writing) {
    if (!watch->loop || watch->writing == writing)
        return;
    watch->writing = writing;
    rl_poller_update(watch, RL_WATCH_CHANGED);
}

void rl_watch_close(rl_watch *watch) {
    if (!watch->loop)
        return;
    watch_remove(watch);
    close(watch->fd);
}

void rl_watch_notify(int fd, bool readable, bool writable) {
    rl_watch *watch = watches[fd];
    if (watch)
        watch->ready(watch, readable, writable);
}

void rl_loop_post_postponed(rl_loop *loop) {
    for (rl_list *link; (link = rl_list_pop(&loop->postponed));) {
        rl_task *task = RL_CONTAINER(link, rl_task, link);
        rl_task_post(task, task->run);
    }
}

static bool poll_for(rl_loop *loop, int timeout_ms, bool asleep) {
    bool undisturbed = rl_poller_wait(loop, timeout_ms, asleep);
    rl_loop_post_postponed(loop);
    return undisturbed;
}

static void poll_once(rl_loop *loop) {
    poll_for(loop, 0, false);
}

void rl_loop_hush(rl_loop *loop) {
    uint64_t ring;
    if (loop->rung)
        (void)!read(loop->bell.fd, &ring, sizeof ring);
    loop->rung = false;
}

/* A sleeper silences its own bell: anyone else would rob it of the wake-up. */
static void on_bell(rl_watch *watch, bool readable, bool writable) {
    (void)readable, (void)writable;
    rl_loop *loop = RL_CONTAINER(watch, rl_loop, bell);
    if (!loop->sleeping)
        rl_loop_hush(loop);
}

static void on_delegated(rl_watch *watch, bool readable, bool writable) {
    (void)readable, (void)writable;
    poll_once(watch->inner);
}

bool rl_loop_open(rl_loop *loop, rl_error *error) {
    if (rl_loop_is_open(loop))
        return true;
    int bell = rl_poller_open(loop);
    rl_list_init(&loop->watches);
    loop->bell.ready = on_bell;
    loop->delegation = (rl_watch){.inner = loop, .ready = on_delegated};
    if (!rl_watch_start(&loop->bell, loop, bell, error)) {
        if (bell >= 0)
            close(loop->poller);
        return false;
    }
    loop->exported = loop->sleeping = loop->rung = false;
    rl_list_init(&loop->postponed);
    rl_list_push(&loops, &loop->link);
    return true;
}

void rl_loop_close(rl_loop *loop) {
    rl_task_cancel(&loop->review);
    if (!rl_loop_is_open(loop))
        return;
    rl_list_remove(&loop->link);
    watch_remove(&loop->delegation);
    RL_EACH(link, &loop->watches) {
        rl_watch *watch = RL_CONTAINER(link, rl_watch, in_loop);
        if (watch->inner)
            watch_remove(watch);
    }
    rl_watch_close(&loop->bell);
    close(loop->poller);
}

/* Otherwise the host hears only the bell, and the background thread reads the sockets. */
static bool host_watches(const rl_loop *loop) {
    return loop->exported && rl_poller_nests;
}

static bool neglected(const rl_loop *loop) {
    return loop->jobs && !loop->callers && !host_watches(loop) && !loop->delegation.loop && loop != rl_thread_loop();
}

static void review(rl_task *task) {
    rl_loop *loop = RL_CONTAINER(task, rl_loop, review);
    if (neglected(loop) && rl_loop_is_open(loop) && rl_loop_is_open(rl_thread_loop()))
        watch_add(&loop->delegation, rl_thread_loop(), loop->poller);
}

void rl_loop_add_job(rl_loop *loop) {
    loop->jobs++;
    if (neglected(loop))
        rl_task_post(&loop->review, review);
}

void rl_loop_end_job(rl_loop *loop) {
    loop->jobs--;
}

void rl_loop_attend(rl_loop *loop) {
    loop->callers++;
    watch_remove(&loop->delegation);
}

void rl_loop_unattend(rl_loop *loop) {
    loop->callers--;
    if (neglected(loop))
        rl_task_post(&loop->review, review);
}

bool rl_loop_wait(rl_loop *loop, rl_time deadline) {
    int timeout_ms = deadline == RL_NEVER ? -1 : (int)rl_min(rl_ceil_ms(rl_max(deadline - rl_now(), 0)), INT_MAX);
    bool undisturbed = poll_for(loop, timeout_ms, true);
    rl_settle();
    loop->sleeping = loop->exported;
    return undisturbed;
}

void rl_loop_wake(rl_loop *loop) {
    if (!loop->sleeping || loop->rung || !rl_loop_is_open(loop))
        return;
    loop->rung = true;
    rl_poller_ring(loop);
}

void rl_loop_catch_up(rl_loop *loop) {
    if (!host_watches(loop) && !loop->delegation.loop && rl_now() - loop->polled_at > FRESH_FOR)
        poll_once(loop);
}

int rl_loop_descriptor(const rl_loop *loop) {
    return rl_poller_nests ? loop->poller : loop->bell.fd;
}

void rl_loop_export(rl_loop *loop) {
    loop->exported = loop->sleeping = true;
    if (host_watches(loop))
        watch_remove(&loop->delegation);
}

void rl_loop_turn(rl_loop *loop) {
    loop->sleeping = false;
    poll_once(loop);
    rl_settle();
    loop->sleeping = true;
}

void rl_loop_postpone(rl_loop *loop, rl_task *task, void (*run)(rl_task *)) {
    rl_loop *bell = loop->exported ? loop : loop->host_bell;
    if (!bell || !bell->sleeping || loop->callers) {
        rl_task_post(task, run);
    } else if (!rl_list_linked(&task->link)) {
        task->run = run;
        rl_list_push(&loop->postponed, &task->link);
        rl_loop_wake(bell);
    }
}

void rl_loops_poll(void) {
    RL_EACH(link, &loops) {
        rl_loop *loop = RL_CONTAINER(link, rl_loop, link);
        if (loop != rl_thread_loop())
            poll_once(loop);
    }
}

void rl_loops_disown(void) {
    for (rl_list *link; (link = rl_list_pop(&loops));) {
        rl_loop *loop = RL_CONTAINER(link, rl_loop, link);
        if (!loop->delegation.loop) /* else it is closed as a watch, below */
            close(loop->poller);
        while (rl_list_pop(&loop->postponed)) {
        }
        loop->exported = loop->sleeping = false;
    }
    for (size_t fd = 0; fd < watch_capacity; fd++) {
        if (!watches[fd])
            continue;
        watches[fd]->loop = NULL;
        watches[fd] = NULL;
        close((int)fd);
    }
}
