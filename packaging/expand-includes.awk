# Replaces each line "@include NAME" with the file `folder`/NAME, which may have such lines too.
function expand(line,    words, path, status) {
	if (split(line, words) != 2 || words[1] != "@include") {
		print line
		return
	}
	path = folder "/" words[2]
	while ((status = (getline line < path)) > 0)
		expand(line)
	if (status < 0) {
		print FILENAME ":" FNR ": cannot read " path > "/dev/stderr"
		exit 1
	}
	close(path)
	print ""
}

{ expand($0) }
