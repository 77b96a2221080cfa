#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cmd/madrmpp/commands.h"

#define DECODER "madrmpp-decode"

static int run(int argc, char **argv)
{
    char path[PATH_MAX + sizeof DECODER];

    (void)argc;
    if (!realpath("/proc/self/exe", path))
        return cli_fail("cannot find " DECODER ": %s", strerror(errno));
    memcpy(basename(path), DECODER, sizeof DECODER);
    execv(path, argv);
    return cli_fail("cannot run %s: %s", path, strerror(errno));
}

const struct cli_command decode_command = {
    .name = "decode",
    .summary = "list the RMPP transfers, SA records and connections in a capture",
    .help = "decode CAPTURE|- [--format text|json]\n"
            "\n"
            "Reads pcap or pcapng, gzipped or not: InfiniBand in ERF, or RoCE. Reassembles RMPP,\n"
            "prints SA records and CM exchanges, and names each protocol violation with its\n"
            "packet number.\n",
    .run = run,
};
