/* Rules that an object keeps in its hash, such as a stock's: set by `init` and `configure`, and read by `rules`. */
#pragma once

#include "client/inputs.h"

#define RL_YEAR_3000 (INT64_C(32503680000) * RL_SECOND)

/* For lib/write.lua: its number of `unit`, rounded up; "-" to remove it; or empty to leave it. */
rl_slice rl_rule_spell(const rl_value *rule, int64_t unit, rl_spelling *space);
/* The reply has the rules in the order of their parameters, with nil for one that is not set. */
bool rl_rules_report(const redisReply *reply, const rl_parameter *rules, rl_results *results);
/* The mistake in a pair of opening hours, or NULL. */
const char *rl_rules_check_hours(const rl_value *opens, const rl_value *closes);
