#include "command/groups.h"

#include <errno.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

pid_t rl_groups_found(void) {
    pid_t founder = fork();
    if (founder == 0)
        _exit(setpgid(0, 0));
    if (founder > 0)
        waitid(P_PID, (id_t)founder, &(siginfo_t){0}, WEXITED | WNOWAIT);
    return founder;
}

/* Returns 0 or an errno. */
static int signal_group(pid_t group, int number) {
    if (!group)
        return ESRCH;
    return kill(-group, number) == 0 ? 0 : errno;
}

bool rl_groups_signal(rl_groups groups, int number) {
    int given = signal_group(groups.given, number), own = signal_group(groups.own, number);
    return given != EPERM && own != EPERM;
}

bool rl_groups_prune(rl_groups *groups, bool program_lives) {
    if (signal_group(groups->given, 0) == ESRCH)
        groups->given = 0;
    if (!program_lives && signal_group(groups->own, 0) == ESRCH)
        groups->own = 0;
    return groups->given || groups->own;
}
