/* cost cpu|clock RUNS COMMAND...: the mean milliseconds of a run, with its output discarded. */
#include <err.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "libmadrmpp/clock.h"

static double milliseconds(struct timeval time)
{
    return (double)time.tv_sec * 1e3 + (double)time.tv_usec / 1e3;
}

int main(int argc, char **argv)
{
    const long runs = argc > 3 ? strtol(argv[2], NULL, 10) : 0;
    posix_spawn_file_actions_t actions;
    struct rusage before, after;

    if (runs < 1)
        errx(2, "usage: cost cpu|clock RUNS COMMAND...");
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    getrusage(RUSAGE_CHILDREN, &before);

    const uint64_t start = clock_now();
    for (long run = 0; run < runs; run++) {
        pid_t child;
        int status;

        if (posix_spawnp(&child, argv[3], &actions, NULL, argv + 3, environ) ||
            waitpid(child, &status, 0) < 0 || status)
            errx(1, "%s failed", argv[3]);
    }

    const double elapsed = (double)(clock_now() - start) / MILLISECOND;
    getrusage(RUSAGE_CHILDREN, &after);

    const double cpu = milliseconds(after.ru_utime) + milliseconds(after.ru_stime) -
                       milliseconds(before.ru_utime) - milliseconds(before.ru_stime);
    printf("%.3f\n", (strcmp(argv[1], "cpu") == 0 ? cpu : elapsed) / (double)runs);
    return 0;
}
