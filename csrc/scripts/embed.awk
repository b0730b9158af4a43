# Turns each script into a C variable, rl_script_<name>; with header=1, into its declaration.
#
# require("lib.x") is replaced by that file, as a function called on the spot. Indentation and whole-line comments are
# dropped. Scripts use no other comments, since the guard is joined into one line.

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
            emit(line)
            continue
        }
        before = substr(line, 1, RSTART - 1)
        library = substr(line, RSTART + 13, RLENGTH - 15)
        after = substr(line, RSTART + RLENGTH)
        emit(before "(function()")
        embed(root "/lib/" library ".lua")
        emit("end)()" after)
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
        print "static const char " name "[] ="
        embed(ARGV[at])
        print "    ;\nrl_script rl_script_" name " = {.source = {" name ", sizeof " name " - 1}};"
    }
}
