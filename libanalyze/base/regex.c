#include "base/regex.h"

#include "base/memory.h"

struct error *regex_create(const char *pattern, regex_t **ret)
{
	AUTO_FREE regex_t *regex = NEW(regex_t);
	int status = regcomp(regex, pattern, REG_EXTENDED | REG_NOSUB);
	if (status != 0) {
		char cause[128];
		regerror(status, regex, cause, sizeof cause);
		return error_usage("'%s' is not a regular expression: %s", pattern, cause);
	}
	*ret = MOVE(regex);
	return NULL;
}

void regex_destroy(regex_t *regex)
{
	if (regex)
		regfree(regex);
	free(regex);
}

bool regex_matches(const regex_t *regex, const char *text)
{
	return regexec(regex, text, 0, NULL, 0) == 0;
}
