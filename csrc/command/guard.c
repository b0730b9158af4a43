#include "command/guard.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct order {
    rl_groups groups;
    rl_time deadline;
} order;

/* Its own process group keeps it alive when ours is killed. */
static _Noreturn void watch(int orders, order latest) {
    setpgid(0, 0);
    for (;;) {
        rl_time pause = rl_min(rl_max(latest.deadline - rl_now(), 0), RL_LONGEST_SLEEP);
        bool heard = poll(&(struct pollfd){.fd = orders, .events = POLLIN}, 1, (int)rl_ceil_ms(pause)) > 0;
        if (heard ? read(orders, &latest, sizeof latest) != sizeof latest : rl_now() >= latest.deadline)
            break;
    }
    rl_groups_signal(latest.groups, SIGKILL);
    _exit(0);
}

int rl_guard_start(rl_guard *guard, rl_groups groups, rl_time deadline) {
    int ends[2];
    if (pipe(ends) != 0)
        return errno;
    pid_t pid = fork();
    int failure = pid < 0 ? errno : 0;
    if (pid == 0) {
        close(ends[1]);
        watch(ends[0], (order){groups, deadline});
    }
    close(ends[0]);
    if (failure) {
        close(ends[1]);
        return failure;
    }
    fcntl(ends[1], F_SETFL, O_NONBLOCK);
    *guard = (rl_guard){pid, ends[1]};
    return 0;
}

void rl_guard_move(const rl_guard *guard, rl_groups groups, rl_time deadline) {
    (void)!write(guard->orders, &(order){groups, deadline}, sizeof(order));
}

void rl_guard_stop(rl_guard *guard) {
    if (!guard->pid)
        return;
    kill(guard->pid, SIGKILL);
    waitpid(guard->pid, NULL, 0);
    close(guard->orders);
    guard->pid = 0;
}
