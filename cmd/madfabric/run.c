#include <errno.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>

#include "cmd/madfabric/attach.h"
#include "cmd/madfabric/commands.h"
#include "fabric/keeper/launch.h"

static int run(int argc, char **argv)
{
    static const struct option options[] = {
        {"host", required_argument, NULL, 'H'},
        {"no-umad", no_argument, NULL, 'u'},
        {0},
    };
    const char *host = NULL;
    bool with_umad = true;
    char directory[PATH_MAX];
    struct fabric fabric;

    for (int option; (option = getopt_long(argc, argv, "+", options, NULL)) != -1;) {
        if (option == 'H')
            host = optarg;
        else if (option == 'u')
            with_umad = false;
        else
            return EXIT_USAGE;
    }
    if (!host || optind == argc)
        return cli_misuse("run needs --host NAME and a command");
    if (!attach(&fabric, directory))
        return EXIT_FAILURE;

    const uint32_t node = find_node(&fabric, host);
    if (node == NO_INDEX)
        return EXIT_FAILURE;
    if (fabric.topology.nodes[node].type == NODE_SWITCH)
        return cli_fail("%s is a switch, and programs run on hosts", host);

    const int error = launch_enter(&fabric, directory, node, with_umad);
    if (error == -ELIBACC)
        return cli_fail("%s is missing from %s", PRELOAD_MODULE, PKGLIBDIR);
    if (error)
        return cli_fail("cannot set up %s in %s: %s", host, directory, strerror(-error));
    return exec_failure(argv[optind], launch_exec(argv + optind));
}

const struct cli_command run_command = {
    .name = "run",
    .summary = "run a program on one of the fabric's hosts",
    .help = "run --host NAME [--no-umad] -- COMMAND...\n\n"
            "Runs COMMAND with that host's adapters as its InfiniBand devices.\n\n"
            "  --host NAME  a name from 'madfabric hosts', a node description or a GUID\n"
            "  --no-umad    play a user who may not open /dev/infiniband/umad*\n",
    .run = run,
};
