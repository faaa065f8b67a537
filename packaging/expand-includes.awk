# Replaces each line "@include NAME" with the file `folder`/NAME.
$1 != "@include" {
	print
	next
}

{
	path = folder "/" $2
	while ((status = (getline line < path)) > 0)
		print line
	if (status < 0) {
		print FILENAME ":" FNR ": cannot read " path > "/dev/stderr"
		exit 1
	}
	close(path)
	print ""
}
