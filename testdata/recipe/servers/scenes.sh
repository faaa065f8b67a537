# shellcheck shell=bash
# What the incident plans share: a machine with idle daemons, its servers, and the way to record.
# The plan defines record FILE COMMAND.... ONLY=REGEX picks incidents by name.
CG=/sys/fs/cgroup
PG=$(echo /usr/lib/postgresql/*/bin)
export PGHOST=/tmp PGUSER=postgres PATH=$PATH:$PG

# in_group PATH COMMAND...: replaces the shell, so it belongs in the background or a subshell.
in_group() {
	local group=$1 parent=$CG part
	shift
	for part in ${group//\// }; do
		[ $parent = $CG ] || echo +cpu +memory >$parent/cgroup.subtree_control
		parent=$parent/$part
		[ -d "$parent" ] || mkdir -p "$parent"
	done
	echo $BASHPID >"$parent/cgroup.procs"
	exec "$@"
}

# service NAME COMMAND...: as systemd would place it.
service() { in_group "system.slice/$1.service" "${@:2}" >>"/tmp/$1.log" 2>&1 & }
until_ready() { for _ in $(seq 100); do "$@" >/dev/null 2>&1 && return; sleep 0.3; done; echo "not ready: $*"; }

start_daemons() {
	mkdir -p /run/dbus /run/chrony /var/lib/nginx /var/www/html
	mkfifo /tmp/started
	echo never >/sys/kernel/mm/transparent_hugepage/enabled
	service cron cron -f
	service rsyslog rsyslogd -n
	service dbus dbus-daemon --system --nofork --nopidfile
	service chrony chronyd -d -x 'local stratum 8'
	service memcached memcached -u nobody -l 127.0.0.1
	service redis redis-server --bind 127.0.0.1 --save '' --dir /tmp --enable-debug-command local
	service backend python3 /opt/lab/apps.py backend
	cat /usr/lib/python3.*/[a-d]*.py >/tmp/text
	head -c 100000 /tmp/text >/var/www/html/large.html
	head -c 2000 /tmp/text >/var/www/html/small.html
	service nginx nginx -c /opt/lab/nginx.conf
	if [ -d "$PG" ]; then
		service postgresql setpriv --reuid postgres --regid postgres --clear-groups \
			postgres -D /var/lib/postgresql/*/main -c config_file=/opt/lab/postgresql.conf -c hba_file=/opt/lab/pg_hba.conf -c ident_file=/dev/null
		until_ready pg_isready
		pgbench -i -q -I dtp 2>&1 | tail -1
		psql -qc "insert into pgbench_branches values (1, 0);
			insert into pgbench_tellers select n, 1, 0 from generate_series(1, 10) n;
			insert into pgbench_accounts select n, 1, 0 from generate_series(1, 5000) n"
	fi
	until_ready redis-cli ping
	until_ready bash -c ': >/dev/tcp/127.0.0.1/8000'
}

# The processes of one incident are in the group user.slice, or below it, and end with it.
run() { in_group user.slice/session-1.scope "$@" >>/tmp/scene.log 2>&1 & }

# incident NAME KIND CULPRIT DESCRIPTION: runs the function NAME, less any suffix after a dot,
# which calls `capture` at the right moment.
incident() {
	name=$1
	grep -Eq "${ONLY:-.}" <<<"$name" || return 0
	echo "$name at $SECONDS s"
	: >/tmp/scene.log
	printf 'kind\t%s\nculprit\t%s\nscene\t%s\n' "$2" "$3" "$4" >"$name.truth"
	local scene=${name%%.*}
	("${scene//-/_}")
	[ ! -d $CG/user.slice ] || echo 1 >$CG/user.slice/cgroup.kill
	sleep 0.5
	cp /tmp/scene.log "$name.log"
}

capture() { record "$name.data" sh -c "echo 1<>/tmp/started; exec sleep ${1:-3}"; }
note() { printf '%s\t%s\n' "$1" "$2" >>"$name.truth"; }

# after SECONDS COMMAND...: that long after the recording has begun; once in an incident.
after() { run bash -c 'read -r </tmp/started; sleep "$0"; exec "$@"' "$@"; }

# The helpers below start a client that runs until the incident ends.
# web_load CONNECTIONS PAUSE_MS PATH
web_load() {
	echo "function delay() return $2 end" >/tmp/pause.lua
	run wrk -t1 -c"$1" -d600 --timeout 10 -s /tmp/pause.lua -H 'Accept-Encoding: gzip' "http://127.0.0.1$3"
}
# redis_load CLIENTS PAUSE_SECONDS ARGUMENTS...
redis_load() {
	for _ in $(seq "$1"); do run sh -c 'exec redis-cli "$@" >/dev/null' - -r -1 -i "${@:2}"; done
}
sql_load() { run pgbench -n -T600 -M prepared "$@"; }
# sql_repeat SQL: one session runs it again and again, and is noted as the culprit.
sql_repeat() {
	{ echo 'select pg_backend_pid() \g /tmp/session'; for _ in $(seq 200); do echo "$1"; done; } >/tmp/repeat.sql
	rm -f /tmp/session
	run psql -qAt -o /dev/null -f /tmp/repeat.sql
	until_ready test -s /tmp/session
	note pid "$(cat /tmp/session)"
}
pid_of() { head -1 "$CG/system.slice/$1.service/cgroup.procs"; }
limit() { echo "$3" >"$CG/system.slice/$1.service/$2"; }
