#include "base/regex.h"

#include "base/memory.h"

static struct error *compile(const char *pattern, int flags, regex_t **ret)
{
	AUTO_FREE regex_t *regex = NEW(regex_t);
	int status = regcomp(regex, pattern, REG_EXTENDED | flags);
	if (status != 0) {
		char cause[128];
		regerror(status, regex, cause, sizeof cause);
		return error_usage("'%s' is not a regular expression: %s", pattern, cause);
	}
	*ret = MOVE(regex);
	return NULL;
}

struct error *regex_create(const char *pattern, regex_t **ret)
{
	return compile(pattern, REG_NOSUB, ret);
}

struct error *regex_create_with_groups(const char *pattern, regex_t **ret)
{
	return compile(pattern, 0, ret);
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
