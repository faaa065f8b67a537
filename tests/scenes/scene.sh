# shellcheck shell=bash
# What a kit's scenes.plan starts with. The plan defines a function for each scene, and calls
# `scene NAME` for each. The function starts its programs with `run`, and then calls `capture`.
CG=/sys/fs/cgroup

# The loader goes by the recorder's name, and its path of libraries does not reach perf.
ln -s /lib64/ld-linux-x86-64.so.2 /run/trace-record

# The kernel patches its code when the last cpuset goes, which can crash QEMU's guest. So one stays.
mkdir $CG/spare

# run SERVICE COMMAND...: in the background, in the cgroup /scene/SERVICE, until the scene ends.
run() {
	mkdir -p "$CG/scene/$1"
	(echo $BASHPID >"$CG/scene/$1/cgroup.procs" && exec "${@:2}") >>"/out/$SCENE.log" 2>&1 &
	disown
}

# limit SERVICE FILE VALUE
limit() { mkdir -p "$CG/scene/$1" && echo "$3" >"$CG/scene/$1/$2"; }

until_ready() {
	for _ in $(seq 200); do "$@" >/dev/null 2>&1 && return; sleep 0.3; done
	echo "not ready: $*"
}

listens() { ss -Hltn "sport = $1" | grep -q .; }

# capture [SECONDS]
capture() {
	/run/trace-record --library-path /opt/recorder/lib /opt/recorder/trace-record -a \
		-o "/out/$SCENE.data" -- sleep "${1:-4}" 2>"/out/$SCENE.recording" || cat "/out/$SCENE.recording"
}

# scene NAME: its function has underscores for dashes.
scene() {
	SCENE=$1
	grep -Eq "${ONLY:-.}" <<<"$SCENE" || return 0
	echo "$SCENE at $SECONDS s"
	mkdir $CG/scene && echo +cpu +memory +cpuset +io >$CG/scene/cgroup.subtree_control
	("${SCENE//-/_}")
	echo 1 >$CG/scene/cgroup.kill
	until_ready find $CG/scene -depth -type d -delete
}
