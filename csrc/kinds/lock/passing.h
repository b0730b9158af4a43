/* Passing a lock inside a client: a release gives its lease to the next waiter, and Redis is not asked. This is lock
 * cohorting, after Dice, Marathe and Shavit.
 *
 * A run of passes is short, and then the lock goes through Redis, so that other processes keep their turns. While a run
 * lasts the next waiter does not ask Redis, so whoever is passed the lock has nothing there to withdraw. */
#pragma once

#include "wait/waiter.h"

extern const rl_passing rl_passing_in_client;
