/* hosts and status. */
#include <arpa/inet.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdlib.h>

#include "cmd/common/text.h"
#include "cmd/madfabric/attach.h"
#include "cmd/madfabric/commands.h"
#include "fabric/keeper/opensm.h"
#include "fabric/subnet/port.h"

static int start_report(int argc, char **argv, struct fabric *fabric, char directory[PATH_MAX],
                        bool *as_json)
{
    static const struct option options[] = {{"format", required_argument, NULL, 'f'}, {0}};
    static const char *const formats[] = {"text", "json", NULL};
    int format = 0;

    for (int option; (option = getopt_long(argc, argv, "", options, NULL)) != -1;)
        if (option != 'f' || (format = cli_choice("--format", optarg, formats)) < 0)
            return EXIT_USAGE;
    *as_json = format;
    if (optind < argc)
        return cli_misuse("unexpected argument '%s'", argv[optind]);
    return attach(fabric, directory) ? EXIT_SUCCESS : EXIT_FAILURE;
}

struct host_row {
    char name[TEXT_ESCAPED_SIZE(DESCRIPTION_SIZE)];
    char gid[MADRMPP_GID_TEXT_SIZE];
    char ip[INET_ADDRSTRLEN];
    uint32_t subnet;
    uint16_t lid;
};

/* The port that a program on the host gets by default. */
static uint32_t first_cabled_port(const struct topology *topology, uint32_t host)
{
    const uint32_t first = topology->hosts[host].first_adapter;

    for (uint32_t node = first; node != NO_INDEX; node = topology->nodes[node].next_adapter)
        for (uint32_t number = 1; number <= topology->nodes[node].port_count; number++)
            if (topology_port(topology, node, number)->peer != NO_INDEX)
                return topology->nodes[node].first_port + number;
    return topology->nodes[first].first_port + 1;
}

static void describe_host(const struct fabric *fabric, uint32_t host, struct host_row *row)
{
    const uint32_t port = first_cabled_port(&fabric->topology, host);
    const struct madrmpp_gid gid = port_gid(fabric, port);
    const uint32_t ip = htonl(fabric->ports[port].ip);

    text_escape(fabric->topology.hosts[host].name, DESCRIPTION_SIZE, row->name);
    madrmpp_gid_format(&gid, row->gid);
    inet_ntop(AF_INET, &ip, row->ip, sizeof row->ip);
    row->subnet = fabric->topology.ports[port].subnet + 1;
    row->lid = port_lid(fabric, port);
}

static int hosts(int argc, char **argv)
{
    char directory[PATH_MAX];
    struct fabric fabric = {0};
    struct host_row row;
    bool as_json = false;
    const int status = start_report(argc, argv, &fabric, directory, &as_json);

    if (status)
        return status;

    json_t *rows = as_json ? json_array() : NULL;
    if (!as_json)
        printf("%-24s %6s %5s  %-30s %s\n", "NAME", "SUBNET", "LID", "GID", "IP");
    for (uint32_t host = 0; host < fabric.topology.host_count; host++) {
        describe_host(&fabric, host, &row);
        if (!as_json)
            printf("%-24s %6u %5u  %-30s %s\n", row.name, row.subnet, row.lid, row.gid, row.ip);
        else if (json_array_append_new(rows, json_pack("{ss si si ss ss}", "name", row.name,
                                                       "subnet", (int)row.subnet, "lid", row.lid,
                                                       "gid", row.gid, "ip", row.ip)))
            return cli_fail("out of memory");
    }
    return as_json ? cli_print_json(rows) : EXIT_SUCCESS;
}

const struct cli_command hosts_command = {
    .name = "hosts",
    .summary = "list the hosts and their addresses",
    .help = "hosts [--format text|json]\n\n"
            "Lists each host with the subnet, LID, GID and IP address of its first cabled port.\n",
    .run = hosts,
};

static const struct {
    const char *key, *meaning;
} drop_names[DROP_REASONS] = {
    [DROP_LID_CHECK] = {"lid_check", "LIDs that a connected QP did not expect (C9-54)"},
    [DROP_PKEY] = {"pkey", "no shared partition"},
    [DROP_NO_ROUTE] = {"no_route", "a link is down, or no port has that LID or GID"},
    [DROP_HOP_LIMIT] = {"hop_limit", "the hop limit ran out at a router"},
    [DROP_QKEY] = {"qkey", "wrong Q_Key"},
    [DROP_MTU] = {"mtu", "too long for a link on the way"},
    [DROP_NO_QP] = {"no_qp", "no such QP ready on that port"},
    [DROP_OVERRUN] = {"overrun", "the receiver had no room"},
    [DROP_FAULT] = {"fault", "lost or corrupted by 'madfabric fault'"},
};

/* Adds it to subnets, or prints it if that is NULL. */
static bool report_subnet(const struct fabric *fabric, const char *directory, uint32_t index,
                          json_t *subnets)
{
    const struct subnet_state *subnet = &fabric->subnets[index];
    const uint32_t port = subnet->sm_port;
    const bool configured = port != NO_INDEX && port_get(fabric, port, PORT_SM_LID);
    const uint64_t answers = opensm_plugin_answers(directory, index);
    const struct madrmpp_gid prefix =
        madrmpp_gid_make(configured ? port_get(fabric, port, PORT_PREFIX) : subnet->prefix, 0);
    char prefix_text[MADRMPP_GID_TEXT_SIZE];
    uint32_t active = 0;

    madrmpp_gid_format(&prefix, prefix_text);
    for (uint32_t i = 0; i < subnet->ca_port_count; i++)
        active += port_is_active(fabric, fabric->end_ports[subnet->first_ca_port + i]);
    if (subnets)
        return !json_array_append_new(subnets, json_pack("{ss sI si si}", "prefix", prefix_text,
                                                         "plugin_answers", (json_int_t)answers,
                                                         "host_ports", (int)subnet->ca_port_count,
                                                         "active_host_ports", (int)active));
    printf("subnet %u: prefix %s, %u of %u host ports active, %" PRIu64 " plugin answers\n",
           index + 1, prefix_text, active, subnet->ca_port_count, answers);
    return true;
}

static int status(int argc, char **argv)
{
    char directory[PATH_MAX];
    struct fabric fabric = {0};
    bool as_json = false;
    const int failure = start_report(argc, argv, &fabric, directory, &as_json);

    if (failure)
        return failure;

    json_t *subnets = as_json ? json_array() : NULL, *drops = as_json ? json_object() : NULL;
    bool whole = !as_json || subnets;
    for (uint32_t subnet = 0; whole && subnet < fabric.topology.subnet_count; subnet++)
        whole = report_subnet(&fabric, directory, subnet, subnets);
    if (!as_json)
        printf("packets dropped:\n");
    for (size_t reason = DROP_NONE + 1; whole && reason < DROP_REASONS; reason++) {
        const uint64_t count = atomic_load(&fabric.header->drops[reason]);

        if (as_json)
            whole = !json_object_set_new(drops, drop_names[reason].key,
                                         json_integer((json_int_t)count));
        else
            printf("  %-10s %8" PRIu64 "  %s\n", drop_names[reason].key, count,
                   drop_names[reason].meaning);
    }
    if (!as_json)
        return EXIT_SUCCESS;
    return cli_print_json(whole ? json_pack("{so so}", "subnets", subnets, "drops", drops) : NULL);
}

const struct cli_command status_command = {
    .name = "status",
    .summary = "show the subnets, and why packets were dropped",
    .help = "status [--format text|json]\n\n"
            "Shows each subnet, and counts the packets dropped since 'up' by their cause.\n",
    .run = status,
};
