/* SHA-1, by which Redis names scripts. */
#pragma once

#include "base/bytes.h"

#define RL_SHA1_SIZE 20

void rl_sha1(rl_slice message, unsigned char digest[RL_SHA1_SIZE]);
