#include "command/child.h"

#include "base/list.h"
#include "command/guard.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/select.h>
#include <sys/wait.h>
#include <unistd.h>
#ifdef __linux__
#include <sys/prctl.h>
#endif

static const int forwarded[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGTSTP, SIGWINCH};

/* Handlers run only inside pselect, so they share all this with no race. */
static sigset_t original_mask, sent;
static bool told_to_end, had_terminal;
static pid_t child; /* 0 once it has been waited for */
static int outcome;
static pid_t foreground; /* the group of the child's that may have the terminal */
static rl_groups groups;
static rl_guard guard;

void rl_child_signal(int number) {
    rl_groups_signal(groups, number);
    if (number == SIGTSTP || number == SIGWINCH)
        return;
    rl_groups_signal(groups, SIGCONT); /* a stopped process acts on no signal */
    sigaddset(&sent, number);
    told_to_end = true;
}

static void on_signal(int number) {
    int saved = errno;
    if (number != SIGCHLD)
        rl_child_signal(number);
    errno = saved;
}

static void block_signals(void) {
    sigset_t all;
    sigfillset(&all);
    sigemptyset(&sent);
    pthread_sigmask(SIG_SETMASK, &all, &original_mask);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = on_signal}, NULL);
}

/* One that is ignored, as under nohup, stays so. */
static void forward_signals(void) {
    for (size_t at = 0; at < RL_COUNT(forwarded); at++) {
        struct sigaction before;
        if (sigaction(forwarded[at], NULL, &before) == 0 && before.sa_handler != SIG_IGN)
            sigaction(forwarded[at], &(struct sigaction){.sa_handler = on_signal}, NULL);
    }
    (void)signal(SIGPIPE, SIG_IGN);
}

/* Lets the signal have its default effect on us, and sends it to the rest of our group if that should have had it. */
static void suffer(int number, bool whole_group) {
    struct sigaction before;
    sigset_t just_this;
    sigemptyset(&just_this);
    sigaddset(&just_this, number);
    sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, &before);
    kill(whole_group ? 0 : getpid(), number);
    pthread_sigmask(SIG_UNBLOCK, &just_this, NULL);
    pthread_sigmask(SIG_BLOCK, &just_this, NULL);
    sigaction(number, &before, NULL);
}

/* Where no shell could continue us, as under `ssh -t`, the kernel drops a Ctrl-Z. It would not for the child's group,
 * and we may never hear of that stop: a shell does not stop while it waits for a stopped vfork. */
static void ignore_futile_stops(void) {
    int change, terminal = open("/dev/tty", O_RDWR | O_CLOEXEC);
    if (terminal < 0)
        return;
    close(terminal);
    pid_t probe = fork();
    if (probe == 0) {
        suffer(SIGTSTP, false);
        _exit(0);
    }
    if (probe < 0 || waitpid(probe, &change, WUNTRACED) != probe)
        return;
    if (WIFSTOPPED(change)) {
        kill(probe, SIGKILL);
        waitpid(probe, NULL, 0); /* its end of the report's pipe must be closed */
    } else {
        (void)signal(SIGTSTP, SIG_IGN);
    }
}

static _Noreturn void become(char *const *words, pid_t parent, int report) {
#ifdef __linux__
    prctl(PR_SET_PDEATHSIG, SIGKILL); /* for when the guard is killed too */
#endif
    if (setpgid(0, groups.given) == 0 && getppid() == parent) {
        pthread_sigmask(SIG_SETMASK, &original_mask, NULL);
        execvp(words[0], words);
    }
    int failure = errno;
    (void)!write(report, &failure, sizeof failure);
    _exit(1);
}

int rl_child_start(char *const *words, rl_time deadline) {
    int report[2];
    pid_t parent = getpid();
    if (pipe(report) != 0)
        return errno;
    fcntl(report[0], F_SETFD, FD_CLOEXEC);
    fcntl(report[1], F_SETFD, FD_CLOEXEC);
    block_signals();
    ignore_futile_stops();
#ifdef __linux__
    prctl(PR_SET_CHILD_SUBREAPER, 1); /* an orphan stays in its group until it is waited for, which init may never do */
#endif
    groups.given = rl_groups_found();
    if (groups.given > 0 && (child = fork()) == 0)
        become(words, parent, report[1]);
    int failure = child > 0 ? 0 : errno;
    close(report[1]);
    if (child > 0) {
        groups.own = child;
        failure = rl_guard_start(&guard, groups, deadline);
        if (!failure)
            (void)!read(report[0], &failure, sizeof failure);
        if (failure) {
            kill(child, SIGKILL);
            rl_child_signal(SIGKILL);
            rl_guard_stop(&guard);
        }
    }
    close(report[0]);
    forward_signals();
    return failure;
}

/* False if that group is not in the terminal's foreground, or there is no terminal. */
static bool pass_terminal(pid_t from, pid_t to) {
    int terminal = open("/dev/tty", O_RDWR | O_CLOEXEC);
    if (terminal < 0)
        return false;
    bool passed = tcgetpgrp(terminal) == from && tcsetpgrp(terminal, to) == 0;
    close(terminal);
    return passed;
}

static bool take_terminal(void) {
    return foreground && pass_terminal(foreground, getpgrp());
}

static bool was_continued(void) {
    sigset_t pending;
    return sigpending(&pending) == 0 && sigismember(&pending, SIGCONT) == 1;
}

/* The child gets the terminal when it first asks for it. Otherwise a stop by job control stops us too, by the same
 * signal, since the kernel drops that where no shell would continue us. Nor would one give us the terminal then, so a
 * child that needs it is hung up on. */
static void follow_stop(int number) {
    if (number == SIGSTOP)
        return;
    foreground = child ? getpgid(child) : groups.given;
    if (number == SIGTSTP || !pass_terminal(getpgrp(), foreground)) {
        suffer(number, take_terminal());
        if (number != SIGTSTP && !was_continued()) {
            rl_sleep_until(rl_now() + 50 * RL_MS);
            rl_child_signal(SIGHUP);
        }
    }
    rl_groups_signal(groups, SIGCONT);
}

/* Waits for the founder and for orphans too. */
static void reap(void) {
    int change;
    for (pid_t pid; (pid = waitpid(-1, &change, WNOHANG | WUNTRACED)) > 0;) {
        if (WIFSTOPPED(change)) {
            if (pid == child || !child)
                follow_stop(WSTOPSIG(change));
            return;
        }
        if (pid == guard.pid)
            guard.pid = 0;
        if (pid == child) {
            child = 0;
            outcome = change;
        }
    }
}

rl_child_news rl_child_wait(rl_time pause, rl_time deadline) {
    struct timespec timeout = rl_timespec(pause);
    rl_guard_move(&guard, groups, deadline);
    pselect(0, NULL, NULL, NULL, &timeout, &original_mask);
    reap();
    bool any_left = rl_groups_prune(&groups, child), killed = !child && WIFSIGNALED(outcome);
    if (child || (any_left && (told_to_end || killed)))
        return (rl_child_news){.out_of_reach = told_to_end && !rl_groups_signal(groups, 0)};
    rl_guard_stop(&guard);
    had_terminal = take_terminal();
    rl_child_news news = {.ended = true, .status = killed ? 128 + WTERMSIG(outcome) : WEXITSTATUS(outcome)};
    int number = news.status - 128;
    if ((number == SIGINT || number == SIGTERM || number == SIGHUP) &&
        (killed || sigismember(&sent, number) == 1 || (had_terminal && number == SIGINT)))
        news.fatal_signal = number;
    return news;
}

/* A Ctrl-C that was typed while the child had the terminal has not reached the script that called us. */
void rl_child_imitate(int number) {
    (void)fflush(NULL);
    suffer(number, number == SIGINT && had_terminal && sigismember(&sent, SIGINT) != 1);
}
