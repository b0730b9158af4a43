/* Requests on one key that are ready together, written as one call of their script.
 *
 * A batch is only the way in which a copy of each travels. Each keeps its own deadline, doubt and resending. */
#pragma once

#include "redis/request.h"

/* Adds the request to the link's open batch for its first key, or begins one. False without memory. */
bool rl_batch_join(rl_link *link, rl_request *request);
/* Writes the open batch that this request must not overtake, if there is one. */
void rl_batch_write_before(rl_link *link, const rl_request *request);
/* For a link that has closed: its open batches are answered with nothing. */
void rl_batches_end(rl_link *link);
