# Copies a library page. Its NAME gains the calls, for apropos, and its DESCRIPTION ends with the
# constants and types of the header in its SYNOPSIS, with their comments.
# Variables: calls and headers, each a list with spaces.

function escaped(line) {
    gsub(/\\/, "\\e", line)
    return line
}

function types_of(path,    line, comment, closer, text) {
    while ((getline line <path) > 0) {
        if (line ~ /^(struct|union|enum)( [a-z0-9_]+)? [{]/)
            closer = "^}|^[a-z].*};"
        else if (line ~ /^typedef /)
            closer = ";$"
        if (closer != "" || line ~ /^#define [A-Z0-9_]+(\([a-z]*\))? +[^ \\]/) {
            text = text gap comment escaped(line) "\n"
            comment = gap = ""
            if (line ~ closer)
                closer = ""
        } else if (line ~ /^\/\*|^ \*/) {
            comment = comment escaped(line) "\n"
        } else {
            comment = ""
            gap = text == "" ? "" : "\n"
        }
    }
    return text
}

/^\.In / {
    count = split(headers, paths)
    for (i = 1; i <= count; i++)
        if (paths[i] ~ "/" $2 "$")
            types = types types_of(paths[i])
}

/^\.Nm/ && section == "NAME" {
    if (!topic++) {
        sub(/ ,$/, "")
        count = split(calls, names)
        for (i = 1; i <= count; i++)
            if (names[i] != $2)
                more = more " ,\n.Nm " names[i]
        print $0 more
    }
    next
}

/^\.Sh / {
    if (section == "DESCRIPTION" && types != "")
        printf ".Ss Types\n.Bd -literal\n%s.Ed\n", types
    section = $2
}

{ print }
