/* What we know of Redis's commands, for the ones that callers send. No I/O. */
#pragma once

#include "base/bytes.h"

/* Why the command cannot go on a shared link, or NULL if it can. */
const char *rl_catalog_objection(const rl_slice *words, size_t count);
/* True if it has no key and is meant for a whole cluster, though a node does only its own part. */
bool rl_catalog_spans_nodes(const rl_slice *words, size_t count);
bool rl_catalog_runs_code(rl_slice command);
/* True for the usual ways to read a string, hash, list or sorted set. */
bool rl_catalog_only_reads(rl_slice command);
