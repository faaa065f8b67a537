#include "formats.h"

/* With log_min_duration_statement, whose text may begin on the next line, and with log_duration. */
#define POSTGRESQL(before, after)                                                                  \
	before "duration: $duration_ms ms  $_: $label" after,                                      \
		before "duration: $duration_ms ms  statement:" after,                              \
		before "duration: $duration_ms ms  execute $_:" after,                             \
		before "duration: $duration_ms ms" after

const char *const log_patterns[] = {
	/* PostgreSQL's default prefix or any that begins so, also verbose; '%m [%p-%l]'; '%n %p '.
         */
	POSTGRESQL("$end [$pid]$_LOG:  ", ""),
	POSTGRESQL("$end [$pid]$_LOG:  00000: ", ""),
	POSTGRESQL("$end [$pid-$_LOG:  ", ""),
	POSTGRESQL("$end $pid $_LOG:  ", ""),
	/* Amazon RDS; csvlog, and a statement of several lines in it; jsonlog. */
	POSTGRESQL("$end UTC:$_:[$pid]:LOG:  ", ""),
	POSTGRESQL("$end,$_,$_,$pid,$_,LOG,00000,\"", "\",$_"),
	"$end,$_,$_,$pid,$_,LOG,00000,\"duration: $duration_ms ms  $_:$label",
	POSTGRESQL("{\"timestamp\":\"$end\",$_\"pid\":$pid,$_\"message\":\"", "\",\"$_"),
	"$time [$pid]$_:  $_",
	"$time [$pid-$_:  $_",
	"$time:[$pid]:$_:  $_",
	"$time $pid $_:  $_",
	"$time,$_,$_,$pid,$_,LOG,00000,$_",

	/* Envoy's default for HTTP and for TCP, Istio's, and Envoy's own messages. */
	"[$start] \"$label HTTP/$_\" $_ $_ $_ $_ $duration_ms $_ \"$_",
	"[$start] \"$label\" $_ $_ $_ $_ $duration_ms $_ \"$_",
	"[$start] \"$label HTTP/$_\" $_ $_ $_ $_ \"$_\" $_ $_ $duration_ms $_ \"$_",
	"[$start] \"$label\" $_ $_ $_ $_ \"$_\" $_ $_ $duration_ms $_ \"$_",
	"[$time][$tid][$_",
	NULL,
};

const char *const log_prefix_ends[] = {
	" F ", /* Kubernetes' files, after the name of either stream */
	"Z ",  /* the --timestamps of kubectl and docker */
	" | ", /* docker compose */
	"]: ", /* journalctl and syslog */
	NULL,
};

const struct log_dialect log_dialects[] = {
	{"request_time", "duration_s=request_time"}, /* nginx */
	{"urt", "duration_s=rt"}, /* nginx, in the short names of its makers' guide */
	{"response_flags", "duration_ms=duration"},                            /* Envoy */
	{"request.uri", "duration_s=duration"},                                /* Caddy */
	{"StartUTC", "start=StartUTC,duration_ns=Duration,label=RequestPath"}, /* Traefik */
	{"res.statusCode", "duration_ms=responseTime"},                        /* pino */
	{"event.duration", "duration_ns=event.duration"},     /* Elastic's schema */
	{"view", "duration_ms=duration"},                     /* lograge */
	{"attr.durationMillis", "end=t.$date,label=attr.ns"}, /* MongoDB */
	{"dyno", "duration=service"},                         /* Heroku */
	{0},
};
