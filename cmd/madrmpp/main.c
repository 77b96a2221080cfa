#include "cmd/madrmpp/commands.h"

static const struct cli_command *const commands[] = {
    &sa_command, &path_command, &rmpp_command, &cm_command, &decode_command, NULL,
};

int main(int argc, char **argv)
{
    return cli_main(
        "InfiniBand management: SA queries, paths, RMPP transfers and routed connections.",
        commands, argc, argv);
}
