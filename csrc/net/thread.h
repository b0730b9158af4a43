/* The background thread, one per process. It runs every timer, its own loop, and the loops delegated to it. */
#pragma once

#include "base/heap.h"
#include "net/loop.h"

typedef struct rl_timer {
    rl_heap_node node;
    void (*fire)(struct rl_timer *timer);
} rl_timer;

/* Arms or moves the timer; RL_NEVER disarms it. Wakes no thread, and usually makes no system call. */
void rl_timer_set(rl_timer *timer, rl_time when, void (*fire)(rl_timer *));
void rl_timer_stop(rl_timer *timer);
bool rl_timer_armed(const rl_timer *timer);

rl_loop *rl_thread_loop(void);
/* Starts the thread unless it is running. */
bool rl_thread_start(rl_error *error);

/* The thread may run while it has users, and is joined when the last one goes. Call these without the mutex. */
void rl_thread_add_user(void);
void rl_thread_remove_user(void);

/* In a forked child, where the thread does not exist. */
void rl_thread_disown(void);
