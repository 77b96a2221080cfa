/* madrmpp-cm, which "madrmpp cm" runs. */
#include "cmd/madrmpp/commands.h"

int main(int argc, char **argv)
{
    static const struct cli_command *const commands[] = {&cm_command, NULL};

    return cli_main("This program is run by 'madrmpp cm'.", commands, argc, argv);
}
