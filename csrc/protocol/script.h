/* A server-side script. It is called by digest, and sent whole when a server does not know it. */
#pragma once

#include "base/sha1.h"

typedef struct rl_script {
    rl_slice source;
    char digest[2 * RL_SHA1_SIZE]; /* zeroed until first use */
    unsigned refs;                 /* 0 for the built-in ones */
    bool foreign;                  /* the caller's code, not ours */
} rl_script;

/* Ends every error that a foreign script returns, so that it cannot pass for the server's. Redis itself names the
 * script in those that are raised. */
#define RL_RETURNED_ERROR " (returned by @user_script)"

/* A `prelude` runs first. It is one line, which the source begins on, so that errors keep their line numbers. */
rl_script *rl_script_new(rl_slice prelude, rl_slice source);
/* The same for the caller's source. */
rl_script *rl_script_foreign(rl_slice prelude, rl_slice source);
rl_script *rl_script_ref(rl_script *script);
void rl_script_unref(rl_script *script);
rl_slice rl_script_digest(rl_script *script);
