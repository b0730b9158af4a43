/* The list of primitives. Each is declared in its own folder. */
#pragma once

#include "client/kind.h"

#define RL_KINDS(KIND)                                                                                                 \
    KIND(rl_plain_lock)                                                                                                \
    KIND(rl_periodic_lock)                                                                                             \
    KIND(rl_once)                                                                                                      \
    KIND(rl_fair_lock)                                                                                                 \
    KIND(rl_rwlock)                                                                                                    \
    KIND(rl_read_lock)                                                                                                 \
    KIND(rl_write_lock)                                                                                                \
    KIND(rl_multi_lock)                                                                                                \
    KIND(rl_red_lock)                                                                                                  \
    KIND(rl_semaphore)                                                                                                 \
    KIND(rl_expirable_semaphore)                                                                                       \
    KIND(rl_latch)                                                                                                     \
    KIND(rl_rate_limiter)                                                                                              \
    KIND(rl_fixed_window)                                                                                              \
    KIND(rl_concurrency)                                                                                               \
    KIND(rl_stock)                                                                                                     \
    KIND(rl_cart)                                                                                                      \
    KIND(rl_waiting_room)

#define RL_DECLARE_KIND(kind) extern const rl_kind kind;
RL_KINDS(RL_DECLARE_KIND)
