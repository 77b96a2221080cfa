#include <getopt.h>
#include <stdlib.h>

#include "cmd/madfabric/commands.h"
#include "fabric/topology/topology.h"

enum format {
    FORMAT_TEXT,
    FORMAT_JSON
};

static int print_counts(const struct topology *topology, enum format format)
{
    const struct topology_counts counts = topology_count(topology);
    const struct {
        const char *key;
        uint32_t value;
    } rows[] = {{"switches", counts.switches},
                {"cas", counts.cas},
                {"routers", counts.routers},
                {"links", counts.links},
                {"subnets", topology->subnet_count}};
    json_t *object = format == FORMAT_JSON ? json_object() : NULL;

    for (size_t i = 0; i < sizeof rows / sizeof *rows; i++) {
        if (format == FORMAT_JSON)
            json_object_set_new(object, rows[i].key, json_integer(rows[i].value));
        else
            printf("%-9s %u\n", rows[i].key, rows[i].value);
    }
    return format == FORMAT_JSON ? cli_print_json(object) : EXIT_SUCCESS;
}

static int inspect(int argc, char **argv)
{
    static const struct option options[] = {{"format", required_argument, NULL, 'f'}, {0}};
    static const char *const formats[] = {"text", "json", NULL};
    struct topology topology;
    char error[TOPOLOGY_ERROR_SIZE];
    int format = FORMAT_TEXT;

    for (int option; (option = getopt_long(argc, argv, "", options, NULL)) != -1;)
        if (option != 'f' || (format = cli_choice("--format", optarg, formats)) < 0)
            return EXIT_USAGE;
    if (argc != optind + 1)
        return cli_misuse("inspect needs one topology file, or - for standard input");
    if (!topology_load(&topology, argv[optind], stderr, error))
        return cli_fail("%s", error);

    const int status = print_counts(&topology, (enum format)format);
    topology_free(&topology);
    return status;
}

const struct cli_command inspect_command = {
    .name = "inspect",
    .summary = "check a topology file and say what is in it",
    .help = "inspect TOPOLOGY [--format text|json]\n\n"
            "Checks a topology and counts its parts. Starts nothing.\n",
    .run = inspect,
};
