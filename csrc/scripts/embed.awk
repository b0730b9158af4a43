# Turns each script into a C variable, rl_script_<name>; with header=1, into its declaration.
#
# require("lib.x") is replaced by that file, as a function called on the spot. Indentation and whole-line comments are
# dropped. Scripts use no other comments, since the guard is joined into one line.
#
# Redis pays for every key and argument, so a script is sent only those that it names, and they are renumbered here.

function keep(text) {
    lines[++count] = text
}

# Returns the positions of KEYS or ARGV that are not to be sent, one bit each. The first is always sent, and so is all of
# a table that the script walks.
function renumber(table,    source, at, position, highest, sent, unused) {
    for (at = 1; at <= count; at++)
        source = source " " lines[at]
    for (position = 1; position <= 9; position++)
        if (index(source, table "[" position "]"))
            highest = position
    if (!gsub(table "\\[#" table "\\]", "", source))
        highest = 9
    if (source ~ "[^A-Z]" table "([^[]|\\[[^1-9]|\\[[1-9][^]])")
        return 0
    for (position = 1; position <= 9; position++) {
        if (position > 1 && position <= highest && !index(source, table "[" position "]")) {
            unused += 2 ^ (position - 1)
            continue
        }
        sent++
        for (at = 1; at <= count; at++)
            gsub(table "\\[" position "\\]", table "[" sent "]", lines[at])
    }
    return unused + 0
}

function emit(text) {
    gsub(/\\/, "&&", text)
    gsub(/"/, "\\\"", text)
    printf "    \"%s\\n\"\n", text
}

function embed(path,    line, status, before, library, after) {
    while ((status = (getline line < path)) > 0) {
        sub(/^ +/, "", line)
        if (line == "" || line ~ /^--/)
            continue
        if (!match(line, /require\("lib\.[a-z_]+"\)/)) {
            keep(line)
            continue
        }
        before = substr(line, 1, RSTART - 1)
        library = substr(line, RSTART + 13, RLENGTH - 15)
        after = substr(line, RSTART + RLENGTH)
        keep(before "(function()")
        embed(root "/lib/" library ".lua")
        keep("end)()" after)
    }
    if (status < 0) {
        print "cannot read " path > "/dev/stderr"
        exit 1
    }
    close(path)
}

BEGIN {
    print header ? "#pragma once\n#include \"redis/script.h\"" : "#include \"scripts.h\""
    for (at = 1; at < ARGC; at++) {
        name = ARGV[at]
        sub(/.*\//, "", name)
        sub(/\.lua$/, "", name)
        if (header) {
            print "extern rl_script rl_script_" name ";"
            continue
        }
        count = 0
        embed(ARGV[at])
        unused = ".unused_keys = " renumber("KEYS") ", .unused_arguments = " renumber("ARGV")
        print "static const char " name "[] ="
        for (line_number = 1; line_number <= count; line_number++)
            emit(lines[line_number])
        print "    ;\nrl_script rl_script_" name " = {.source = {" name ", sizeof " name " - 1}, " unused "};"
    }
}
