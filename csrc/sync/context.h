/* The life of a Lua state's share of the module, and what happens to all of them at a fork and at exit.
 * Call these without the mutex. */
#pragma once

#include "sync/client.h"

bool rl_context_open(rl_context *context, rl_loop *loop);
/* Closes its clients, and blocks briefly for their last releases. */
void rl_context_close(rl_context *context);
/* Call once OpenSSL has registered its exit handler: ours must run before it. */
void rl_contexts_close_before_tls(void);
