# A small subnet with links of many rates, a host with two ports, and a router, in ibnetdiscover's
# format. Its leaves are joined by two spines (-v shape=tree) or in a ring (-v shape=ring).
# Host n has node GUID 0x10n0 and port GUID 0x10n1, with n in hexadecimal.

function add(name, kind, guid, ports) {
    names[++node_count] = name
    kinds[name] = kind
    guids[name] = guid
    port_counts[name] = ports
}

function id(name) {
    return sprintf("\"%s-%016x\"", substr(kinds[name] == "Ca" ? "H" : kinds[name], 1, 1), guids[name])
}

function port(name, number) {
    return kinds[name] == "Switch" ? "[" number "]" : sprintf("[%d](%x)", number, guids[name] + number)
}

function cable(one, other,    one_port, other_port, rate) {
    one_port = ++used[one]
    other_port = ++used[other]
    rate = rates[++cable_count * 5 % rate_count + 1]
    lines[one] = lines[one] port(one, one_port) "\t" id(other) port(other, other_port) \
        "\t# \"" other "\" lid 0 " rate "\n"
    lines[other] = lines[other] port(other, other_port) "\t" id(one) port(one, one_port) \
        "\t# \"" one "\" lid 0 " rate "\n"
}

BEGIN {
    rate_count = split("4xHDR 4xEDR 12xHDR 4xFDR 1xHDR 8xHDR 4xQDR 2xFDR 4xHDR 12xEDR 2xHDR", rates)
    leaves = 5
    for (leaf = 1; leaf <= leaves; leaf++)
        add("leaf" leaf, "Switch", 8192 + leaf * 256, 8)
    for (spine = 1; shape == "tree" && spine <= 2; spine++) {
        add("spine" spine, "Switch", 12288 + spine * 256, 8)
        for (leaf = 1; leaf <= leaves; leaf++)
            cable("leaf" leaf, "spine" spine)
    }
    for (leaf = 1; shape == "ring" && leaf <= leaves; leaf++)
        cable("leaf" leaf, "leaf" (leaf % leaves + 1))
    for (host = 1; host <= 3 * leaves; host++) {
        add("h" host, "Ca", 4096 + host * 16, 2)
        cable("h" host, "leaf" ((host - 1) % leaves + 1))
    }
    cable("h4", "leaf5")
    add("router", "Rt", 16384, 2)
    cable("router", "leaf2")
    for (i = 1; i <= node_count; i++) {
        name = names[i]
        printf "%s\t%d %s\t# \"%s\"\n%s\n", kinds[name], port_counts[name], id(name), name, lines[name]
    }
}
