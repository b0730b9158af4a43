/* What we know of Redis's commands, for the ones that callers send. No I/O. */
#pragma once

#include "base/bytes.h"

/* Why the command cannot go on a shared link, or NULL if it can. */
const char *rl_catalog_objection(const rl_slice *words, size_t count);
bool rl_catalog_runs_code(rl_slice command);
/* The key to route by, or NULL. A wrong guess costs one redirection. */
const rl_slice *rl_catalog_first_key(const rl_slice *words, size_t count);
