#include "formats.h"

/* With log_min_duration_statement, and with log_duration. */
#define POSTGRESQL(before, after)                                                                  \
	before "duration: $duration_ms ms  $_: $label" after,                                      \
		before "duration: $duration_ms ms" after

const char *const log_patterns[] = {
	/* PostgreSQL's default prefix, or any that begins as it does; '%n %p '; csvlog; jsonlog. */
	POSTGRESQL("$end [$pid]$_LOG:  ", ""),
	POSTGRESQL("$end $pid $_LOG:  ", ""),
	POSTGRESQL("$end,$_,$_,$pid,$_,LOG,00000,\"", "\",$_"),
	"$end,$_,$_,$pid,$_,LOG,00000,\"duration: $duration_ms ms  $_:$label", /* of several lines
                                                                                */
	POSTGRESQL("{\"timestamp\":\"$end\",$_\"pid\":$pid,$_\"message\":\"", "\",\"$_"),
	"$time [$pid]$_:  $_",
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

const struct log_dialect log_dialects[] = {
	{"request_time", "duration_s=request_time"},                           /* nginx */
	{"response_flags", "duration_ms=duration"},                            /* Envoy */
	{"request.uri", "duration_s=duration"},                                /* Caddy */
	{"StartUTC", "start=StartUTC,duration_ns=Duration,label=RequestPath"}, /* Traefik */
	{"res.statusCode", "duration_ms=responseTime"},                        /* pino */
	{"event.duration", "duration_ns=event.duration"}, /* Elastic's schema */
	{"view", "duration_ms=duration"},                 /* lograge */
	{0},
};
