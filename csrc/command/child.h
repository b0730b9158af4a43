/* The program that `redlatch run` runs, in a process group apart from ours.
 *
 * Only the command calls this, on its main thread and for one child. It takes over the process's signals for good. */
#pragma once

#include "base/clock.h"

typedef struct rl_child_news {
    /* The program has ended. If a signal had a part in that, so has the rest of its group. */
    bool ended;
    bool out_of_reach; /* it was sent a signal, and some of it runs as a user whom we may not signal */
    int status;        /* as a shell would give it */
    int fatal_signal;  /* for rl_child_imitate, or 0 */
} rl_child_news;

/* Returns 0 or an errno. The group is killed at `deadline` unless rl_child_wait moves that. */
int rl_child_start(char *const *words, rl_time deadline);
/* Forwards signals for up to `pause`. */
rl_child_news rl_child_wait(rl_time pause, rl_time deadline);
void rl_child_signal(int number);
/* Ends this process by the signal, which is how a calling script tells an interruption from a failure. */
void rl_child_imitate(int number);
