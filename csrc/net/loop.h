/* A loop is a set of descriptors, and the answer to who sleeps on them:
 *
 *   attended   a blocking caller, in rl_loop_wait;
 *   exported   the host's own event loop, which calls rl_loop_turn when rl_loop_descriptor is readable;
 *   delegated  the background thread, when work is left and neither of those is there.
 *
 * Otherwise nobody does, which is why a blocking call wakes no other thread. */
#pragma once

#include "base/clock.h"
#include "base/error.h"
#include "net/runtime.h"

typedef struct rl_loop rl_loop;

typedef struct rl_watch {
    rl_loop *loop; /* NULL while there is no descriptor */
    rl_list in_loop;
    int fd;
    bool writing;
    rl_loop *inner; /* for a delegation: the loop that it stands for */
    /* Readiness is a hint: another thread may have got there first. */
    void (*ready)(struct rl_watch *watch, bool readable, bool writable);
} rl_watch;

struct rl_loop {
    rl_list link; /* among the open loops */
    rl_list watches;
    int poller;          /* the poller's own descriptor */
    rl_watch bell;       /* ends the sleep of whoever attends or exports the loop */
    rl_watch delegation; /* this loop, as the background loop watches it */
    rl_list postponed;   /* tasks for the host's next turn */
    rl_loop *host_bell;  /* during a call that will yield to an adapter: what brings that turn */
    rl_task review;
    rl_time polled_at;
    unsigned callers, jobs;
    bool exported, sleeping, rung;
};

/* Takes over the descriptor, also on failure. */
bool rl_watch_start(rl_watch *watch, rl_loop *loop, int fd, rl_error *error);
void rl_watch_writing(rl_watch *watch, bool writing);
/* Closes the descriptor, if there is one. */
void rl_watch_close(rl_watch *watch);

/* Both do nothing the second time. A zeroed loop is closed. */
bool rl_loop_open(rl_loop *loop, rl_error *error);
void rl_loop_close(rl_loop *loop);

static inline bool rl_loop_is_open(const rl_loop *loop) {
    return rl_list_linked(&loop->link);
}

/* Counts work that needs somebody to watch the loop. */
void rl_loop_add_job(rl_loop *loop);
void rl_loop_end_job(rl_loop *loop);

void rl_loop_attend(rl_loop *loop);
void rl_loop_unattend(rl_loop *loop);
/* Sleeps without the mutex until something happens, and handles it. False if a signal ended the sleep. */
bool rl_loop_wait(rl_loop *loop, rl_time deadline);
void rl_loop_wake(rl_loop *loop);
/* For a sleeper that watches the bell by itself. */
void rl_loop_hush(rl_loop *loop);
/* Notices what happened while nobody watched, so that no command is written to a socket that the server has closed. */
void rl_loop_catch_up(rl_loop *loop);

/* Readable, level-triggered, whenever an exported loop needs a turn. */
int rl_loop_descriptor(const rl_loop *loop);
void rl_loop_export(rl_loop *loop);
void rl_loop_turn(rl_loop *loop);
/* Posts the task; under an event loop, at the host's next turn or when the loop is next polled, so that one write
 * carries many commands. */
void rl_loop_postpone(rl_loop *loop, rl_task *task, void (*run)(rl_task *));
void rl_loop_post_postponed(rl_loop *loop);

/* Handles whatever is ready on any loop. */
void rl_loops_poll(void);
/* In a forked child: closes every descriptor without touching what the parent still uses. */
void rl_loops_disown(void);
