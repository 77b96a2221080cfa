#ifndef TESTS_SA_HOSTS_H
#define TESTS_SA_HOSTS_H

#include <err.h>
#include <stdio.h>
#include <stdlib.h>

#include <madrmpp/sa.h>

struct host {
    struct madrmpp_gid gid;
    uint16_t lid;
};

/* Reads a file of "GID LID" lines, or exits. */
static inline const struct host *read_hosts(const char *path, size_t *count)
{
    static struct host hosts[0xc000];
    FILE *file = fopen(path, "r");
    char gid[MADRMPP_GID_TEXT_SIZE], lid[8];

    for (*count = 0; file && *count < 0xc000 && fscanf(file, "%45s %7s", gid, lid) == 2; ++*count) {
        if (madrmpp_gid_parse(gid, &hosts[*count].gid))
            errx(1, "%s is not a GID", gid);
        hosts[*count].lid = (uint16_t)strtoul(lid, NULL, 10);
    }
    if (!*count)
        errx(1, "%s lists no hosts", path);
    fclose(file);
    return hosts;
}

#endif
