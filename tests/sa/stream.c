/* Reads the paths between all ports, and prints their number and the KiB that it grew by. */
#include <err.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include <madrmpp/sa.h>

static int count(void *context, const union madrmpp_record *record)
{
    *(size_t *)context += record->path.dlid != 0;
    return 0;
}

int main(void)
{
    const struct madrmpp_sa_query query = {.type = MADRMPP_PATH_RECORD, .timeout_ms = 120000};
    struct rusage before, after;
    struct madrmpp_sa *sa;
    size_t records = 0;

    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0); /* Or one byte could count as 2 MiB. */

    int error = madrmpp_sa_open(&sa, NULL);
    getrusage(RUSAGE_SELF, &before);
    if (!error)
        error = madrmpp_sa_each(sa, &query, count, &records);
    if (error)
        errx(1, "%s", madrmpp_strerror(error));
    getrusage(RUSAGE_SELF, &after);
    printf("%zu %ld\n", records, after.ru_maxrss - before.ru_maxrss);
    madrmpp_sa_close(sa);
    return 0;
}
