/* Stands in for an incompatible hiredis that something else has loaded globally: reaching it is fatal. */
#include <stdlib.h>

void *redisReaderCreate(void);
void freeReplyObject(void *reply);

void *redisReaderCreate(void) {
    abort();
}

void freeReplyObject(void *reply) {
    (void)reply;
    abort();
}
