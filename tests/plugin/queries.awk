# Writes random requests (script.h) about the ports on stdin, given as "LID GUID" in decimal and in
# hexadecimal without 0x. Variables: seed, count, lmc.

function below(limit) {
    return int(rand() * limit)
}

function one_of(words,    choices) {
    return choices[below(split(words, choices)) + 1]
}

# A member that is left out of the mask still gets a value, which the SA must ignore.
function member(name, chance, value) {
    return " " name (rand() < chance ? "=" : ":") value
}

function gid(port,    prefix, guid) {
    prefix = rand() < 0.02 ? one_of("fe80:0:0:7 fec0:0:0:9 ff12:401b:ffff:0") : one_of("fe80:0:0:0 fec0:0:0:1")
    guid = rand() < 0.02 ? "dead" : guids[port]
    return prefix ":0:0:0:" guid
}

function lid(port) {
    if (rand() < 0.04)
        return one_of("0 49151 49152 65535 " lids[below(NR)])
    return lids[port] + below(2 ^ lmc)
}

function end_point(side,    port, how) {
    port = below(NR)
    how = one_of("gid gid gid lid lid lid both any")
    return member(side "gid", how ~ /gid|both/, gid(port)) member(side "lid", how ~ /lid|both/, lid(port))
}

function selection(name, chance, value,    wanted) {
    wanted = rand() < chance
    return member(name "_selector", wanted ? 0.95 : 0.02, below(4)) member(name, wanted ? 0.95 : 0.02, value)
}

function query(    chance, text) {
    chance = one_of("0 0.1 0.1 0.3")
    text = rand() < 0.002 ? "0x14" : one_of("get table")
    text = text end_point("s") end_point("d")
    if (rand() < 0.005)
        text = text " dgid=ff12:401b:ffff::ffff:ffff"
    text = text member("service_id", chance, below(4)) member("raw_traffic", chance, below(2))
    text = text member("flow_label", chance, below(2 ^ 20)) member("hop_limit", chance, below(256))
    text = text member("tclass", chance, below(256)) member("reversible", 2 * chance, below(2))
    text = text member("numb_path", 2 * chance, one_of("0 1 1 2 3 5 127"))
    text = text member("pkey", chance, one_of("0xffff 0x7fff 0x8001 1 0x8002 2 0x8103 0x8009 0 0x8000"))
    text = text member("qos_class", chance, below(4)) member("sl", chance, one_of("0 0 1 2 3 " below(16)))
    text = text selection("mtu", chance, below(7)) selection("rate", chance, below(24))
    text = text selection("packet_life", chance, one_of("0 1 2 10 17 18 18 19 63"))
    text = text member("preference", chance, below(3))
    # Half a ServiceID, the reserved component, and bits past the last one.
    return text (rand() < 0.03 ? " mask=" one_of("1 2 0x80 0x800000 0x8000000000000000") : "")
}

{
    lids[NR - 1] = $1
    guids[NR - 1] = $2
}

END {
    srand(seed)
    while (count-- > 0)
        print query()
}
