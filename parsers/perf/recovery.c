#include "recovery.h"

static bool lacks_format(const struct recording *recording, const struct attr *attr)
{
	return attr->type == PERF_TYPE_TRACEPOINT &&
	       !formats_find(&recording->formats, attr->config);
}

bool recovery_is_needed(const struct recording *recording)
{
	VEC_EACH (attr, &recording->attrs.list)
		if (lacks_format(recording, *attr))
			return true;
	return false;
}

static struct error *borrow(struct recording *recording, const struct probes *probes,
                            const struct recording *lender)
{
	size_t borrowed = 0;
	VEC_EACH (attr, &recording->attrs.list) {
		const struct format *format = formats_find(&lender->formats, (*attr)->config);
		if (!format || !lacks_format(recording, *attr))
			continue;
		if (!probes_fit(probes, *attr, format))
			return error_new("%s: its format for %s does not fit the samples of %s; "
			                 "--formats-from needs a capture of the same kernel",
			                 lender->info->name, format->name, recording->info->name);
		formats_adopt(&recording->formats, format);
		borrowed++;
	}
	if (!borrowed)
		return error_new("%s: has none of the tracepoints of %s; --formats-from needs a "
		                 "capture of the same events on the same kernel",
		                 lender->info->name, recording->info->name);
	recording->quirk = lender->quirk;
	if (!recording->info->arch)
		recording->info->architecture = lender->info->architecture;
	return NULL;
}

struct error *recover_formats(struct recording *recording, const struct probes *probes,
                              const struct recording *lender)
{
	if (lender)
		TRY(borrow(recording, probes, lender));
	probes_recognise(probes, &recording->attrs, &recording->formats, &recording->quirk);
	return NULL;
}

size_t recovery_count_unknown(const struct recording *recording)
{
	size_t count = 0;
	VEC_EACH (attr, &recording->attrs.list)
		count += lacks_format(recording, *attr) && !(*attr)->marks_switch &&
		         recording->info->sources.items[(*attr)->index].samples;
	return count;
}
