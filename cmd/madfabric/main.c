#include "cmd/madfabric/commands.h"

static const struct cli_command *const commands[] = {
    &generate_command,
    &inspect_command,
    NULL,
};

int main(int argc, char **argv)
{
    return cli_main("A software InfiniBand fabric for stock RDMA programs. It needs no root.",
                    commands, argc, argv);
}
