#include "cmd/madrmpp/rmpp/rmpp.h"

#include <stdio.h>
#include <stdlib.h>

#include "cmd/common/cli.h"
#include "cmd/madrmpp/endpoint.h"
#include "libmadrmpp/wire/packet.h"

enum {
    ROCE_HOP_LIMIT = 64
};

/* RoCE has no SA: a GID is an IP address, and the kernel finds the way. */
static int roce_path(const char *text, const struct madrmpp_port *port, struct madrmpp_path *path)
{
    char mapped[MADRMPP_GID_TEXT_SIZE];

    *path = (struct madrmpp_path){.pkey = DEFAULT_PKEY, .hop_limit = ROCE_HOP_LIMIT};
    snprintf(mapped, sizeof mapped, "::ffff:%s", text);
    if (!madrmpp_gid_parse(text, &path->dgid) || !madrmpp_gid_parse(mapped, &path->dgid))
        return EXIT_SUCCESS;
    return cli_fail("%s is a RoCE device, so '%s' must be an IP address", port->device, text);
}

static int find_route(const struct rmpp_options *options, struct madrmpp_port *port,
                      struct madrmpp_path *path)
{
    struct madrmpp_sa *sa;
    const int error = madrmpp_port_find(options->local.device, options->local.port, port);

    if (error == -ENOMEM)
        return cli_fail("%s", madrmpp_strerror(error));
    if (!error && port->is_ethernet)
        return roce_path(options->destination, port, path);

    int status = open_sa(&sa, &options->local);
    if (status)
        return status;
    status = find_path(sa, options->destination, 0, path);
    *port = *madrmpp_sa_port(sa);
    madrmpp_sa_close(sa);
    return status;
}

int rmpp_find_peer(const struct rmpp_options *options, struct madrmpp_port *port,
                   struct madrmpp_address *peer)
{
    const char *name = options->destination;
    struct madrmpp_path path = {0};
    const int status = find_route(options, port, &path);

    if (status)
        return status;

    const int error = madrmpp_port_path_address(port, &path, peer);
    if (error == -ENOENT)
        return cli_fail("this port is not in partition 0x%04x, which leads to '%s'", path.pkey,
                        name);
    if (error == -EADDRNOTAVAIL)
        return cli_fail("the way to '%s' does not start at %s; choose a device with -C", name,
                        port->device);
    return error ? cli_fail("cannot send to '%s': %s", name, madrmpp_strerror(error))
                 : EXIT_SUCCESS;
}
