# Turns a page's examples into a script for tests/manual/lib.sh.
#
# An example is a block of Markdown marked sh or console, an indented block of the README, or a
# literal block in the EXAMPLES of a command's man page. Where it has prompts, "s1h2$ " runs a line on
# that host, "$ " runs it outside the fabric, and the other lines are its output. A line with the
# comment "# needs ..." is not run, nor is ./bootstrap.
# Variable: heading, for only that section of a Markdown page.

function quoted(text) {
    gsub(/'/, "'\\''", text)
    return "'" text "'"
}

function is_run(line) {
    return line !~ /# needs |^\.\/bootstrap /
}

function print_session(    i, host, command, output) {
    for (i = 1; i <= count;) {
        host = substr(lines[i], 1, index(lines[i], "$") - 1)
        command = substr(lines[i], length(host) + 3)
        for (output = ""; ++i <= count && lines[i] !~ PROMPT;)
            output = output lines[i] "\n"
        if (is_run(command))
            print "at_prompt", quoted(host), quoted(command), quoted(output)
    }
    print "close_session"
}

function end_block(    i, text) {
    for (i = 1; i <= count; i++)
        text = text (is_run(lines[i]) ? lines[i] "\n" : "")
    if (text ~ /madfabric (up|with) /)
        print "madfabric down 2>/dev/null"
    else if (text ~ /madfabric |madrmpp /)
        print "have_fabric"
    if (lines[1] ~ PROMPT)
        print_session()
    else
        printf "%s", text
    count = inside = 0
    split("", lines)
}

BEGIN { PROMPT = "^[a-z0-9]*[$] " }

FILENAME ~ /\.md$/ {
    if (/^```/) {
        if (inside)
            end_block()
        fenced = !fenced
        inside = /^```(sh|console)$/ && (heading == "" || section == heading)
        is_unmarked = $0 == "```"
    } else if (inside) {
        lines[++count] = $0
    } else if (fenced && is_unmarked && /^([a-z0-9]*[$] )?mad(fabric|rmpp) /) {
        print "fail", quoted("mark this block as sh or console: " $0)
    } else if (!fenced && /^#+ /) {
        section = substr($0, index($0, " ") + 1)
    }
}

FILENAME ~ /README$/ {
    if (/^    /)
        lines[++count] = substr($0, 5)
    else if (count)
        end_block()
}

FILENAME ~ /\.[18]$/ {
    if (/^\.Sh /)
        section = $2
    else if (/^\.Bd -literal/)
        inside = section == "EXAMPLES"
    else if (/^\.Ed/ && inside)
        end_block()
    else if (inside)
        lines[++count] = $0
}
