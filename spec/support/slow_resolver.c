/* Preloaded to stand in for a name server, so that no lookup leaves the machine. "slow.test" takes three seconds,
 * "quick.test" none, and both are the loopback address. Other names ending in ".test" do not exist. */
#include <dlfcn.h>
#include <netdb.h>
#include <string.h>
#include <unistd.h>

int getaddrinfo(const char *name, const char *service, const struct addrinfo *hints, struct addrinfo **result) {
    int (*real)(const char *, const char *, const struct addrinfo *, struct addrinfo **);
    *(void **)&real = dlsym(RTLD_NEXT, "getaddrinfo");
    if (!name || !strstr(name, ".test") || (hints && hints->ai_flags & AI_NUMERICHOST))
        return real(name, service, hints, result);
    if (strcmp(name, "slow.test") == 0)
        sleep(3);
    else if (strcmp(name, "quick.test") != 0)
        return EAI_NONAME;
    return real("127.0.0.1", service, hints, result);
}
