/* under FAULT N COMMAND...: runs a command that is short of something. SIGALRM ends one that hangs.
 *
 *   allocation    its Nth request for memory fails
 *   allocations   so do all after it
 *   place         the first request from its Nth distinct call stack fails
 *   descriptors   ulimit -n N
 *   file-size     no file can pass N bytes
 *   full          standard output is /dev/full
 *   pipe          nobody reads standard output; with N = 1, SIGPIPE is ignored
 *   nothing */
#include <err.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "tests/faults/starve.h"

enum {
    PATIENCE_SECONDS = 90,
    EXIT_BROKEN = 99
};

static bool limit(int resource, rlim_t value)
{
    return setrlimit(resource, &(struct rlimit){value, value}) == 0;
}

static bool write_to(int fd)
{
    return dup2(fd, STDOUT_FILENO) >= 0 && close(fd) == 0;
}

static bool close_pipe(bool ignores_signal)
{
    int ends[2];

    signal(SIGPIPE, ignores_signal ? SIG_IGN : SIG_DFL);
    return pipe(ends) == 0 && close(ends[0]) == 0 && write_to(ends[1]);
}

/* The library is found by its name, since LD_PRELOAD cannot hold a path with a space. */
static bool prepend(const char *variable, const char *item)
{
    const char *old = getenv(variable);
    char list[4 * PATH_MAX];

    snprintf(list, sizeof list, "%s%s%s", item, old ? ":" : "", old ? old : "");
    return setenv(variable, list, true) == 0;
}

static bool starve(const char *kind, const char *number, const char *program)
{
    char folder[PATH_MAX + sizeof ".libs"];

    if (!realpath("/proc/self/exe", folder))
        return false;
    memcpy(basename(folder), ".libs", sizeof ".libs");
    return prepend("LD_LIBRARY_PATH", folder) && prepend("LD_PRELOAD", "libstarve.so") &&
           setenv(STARVE_KIND, kind, true) == 0 && setenv(STARVE_NUMBER, number, true) == 0 &&
           setenv(STARVE_PROGRAM, basename(program), false) == 0;
}

static bool arrange(const char *fault, const char *number, const char *program)
{
    const rlim_t value = strtoull(number, NULL, 10);

    if (strcmp(fault, "descriptors") == 0)
        return limit(RLIMIT_NOFILE, value);
    if (strcmp(fault, "file-size") == 0)
        return limit(RLIMIT_FSIZE, value);
    if (strcmp(fault, "full") == 0)
        return write_to(open("/dev/full", O_WRONLY));
    if (strcmp(fault, "pipe") == 0)
        return close_pipe(value);
    return strcmp(fault, "nothing") == 0 || starve(fault, number, program);
}

int main(int argc, char **argv)
{
    if (argc < 4)
        errx(EXIT_BROKEN, "usage: under FAULT N COMMAND...");
    closefrom(STDERR_FILENO + 1);
    if (!limit(RLIMIT_CORE, 0) || !arrange(argv[1], argv[2], argv[3]))
        err(EXIT_BROKEN, "cannot arrange %s", argv[1]);
    alarm(PATIENCE_SECONDS);
    execvp(argv[3], argv + 3);
    err(EXIT_BROKEN, "cannot run %s", argv[3]);
}
