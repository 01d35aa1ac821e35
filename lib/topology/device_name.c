#include "topology/device_name.h"

#include <stdio.h>
#include <string.h>

#include <rota/job.h>

#include "base/error.h"

#define QUOTED_MAX 120 /* how much of a bad name its error repeats */

#define STRING(text) #text
#define STRING_OF(macro) STRING(macro)

const struct rota_device_name rota_this_host = {
	.job = "localhost",
	.replica = { .set = true },
	.task = { .set = true },
};

/* The text that is left to read and, once a read has failed, what should have come next. */
struct scanner {
	const char *next;
	const char *end;
	const char *expected;
};

static bool expect(struct scanner *in, const char *expected)
{
	in->expected = expected;
	return false;
}

static bool take(struct scanner *in, const char *prefix)
{
	size_t length = strlen(prefix);

	if ((size_t)(in->end - in->next) < length || memcmp(in->next, prefix, length) != 0)
		return false;
	in->next += length;
	return true;
}

/* Not <ctype.h>, whose answers depend on the caller's locale. */
static bool is_letter(char c)
{
	return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

static bool is_digit(char c)
{
	return c >= '0' && c <= '9';
}

static bool take_word(struct scanner *in, char word[ROTA_DEVICE_WORD_MAX + 1])
{
	size_t length = 0;

	if (in->next == in->end || !is_letter(*in->next))
		return expect(in, "a name that starts with a letter");
	while (in->next < in->end &&
	       (is_letter(*in->next) || is_digit(*in->next) || *in->next == '_')) {
		if (length == ROTA_DEVICE_WORD_MAX)
			return expect(in, "no name over " STRING_OF(ROTA_DEVICE_WORD_MAX) " bytes");
		word[length++] = *in->next++;
	}
	word[length] = '\0';
	return true;
}

static bool take_number(struct scanner *in, struct rota_device_number *number)
{
	const char *digit = in->next;
	uint64_t value = 0;

	for (; digit < in->end && is_digit(*digit); digit++) {
		value = value * 10 + (uint64_t)(*digit - '0');
		if (value > UINT32_MAX)
			return expect(in, "a number below 4294967296");
	}
	if (digit == in->next)
		return expect(in, "an unsigned number");
	in->next = digit;
	*number = (struct rota_device_number){ .set = true, .value = (uint32_t)value };
	return true;
}

static bool take_word_or_any(struct scanner *in, char word[ROTA_DEVICE_WORD_MAX + 1])
{
	word[0] = '\0';
	return take(in, "*") || take_word(in, word);
}

static bool take_number_or_any(struct scanner *in, struct rota_device_number *number)
{
	*number = (struct rota_device_number){ 0 };
	return take(in, "*") || take_number(in, number);
}

static bool take_device(struct scanner *in, struct rota_device_name *name)
{
	name->id = (struct rota_device_number){ 0 };
	return take_word_or_any(in, name->type) &&
	       (!take(in, ":") || take_number_or_any(in, &name->id));
}

static bool take_shorthand(struct scanner *in, const char *type, struct rota_device_name *name)
{
	snprintf(name->type, sizeof(name->type), "%s", type);
	return take_number_or_any(in, &name->id);
}

static bool take_component(struct scanner *in, struct rota_device_name *name)
{
	if (take(in, "/job:"))
		return take_word_or_any(in, name->job);
	if (take(in, "/replica:"))
		return take_number_or_any(in, &name->replica);
	if (take(in, "/task:"))
		return take_number_or_any(in, &name->task);
	if (take(in, "/device:"))
		return take_device(in, name);
	if (take(in, "/cpu:") || take(in, "/CPU:"))
		return take_shorthand(in, "CPU", name);
	if (take(in, "/gpu:") || take(in, "/GPU:"))
		return take_shorthand(in, "GPU", name);
	return expect(in, "/job:NAME, /replica:N, /task:N or /device:TYPE:N");
}

static bool take_full_name(struct scanner *in, struct rota_device_name *name)
{
	if (in->end - in->next == 1 && take(in, "/"))
		return true;
	while (in->next < in->end)
		if (!take_component(in, name))
			return false;
	return true;
}

static bool take_local_name(struct scanner *in, struct rota_device_name *name)
{
	if (!take_word(in, name->type))
		return false;
	if (!take(in, ":"))
		return expect(in, "':'");
	if (!take_number(in, &name->id))
		return false;
	return in->next == in->end || expect(in, "the end of the name");
}

static int parse(bool (*take_name)(struct scanner *, struct rota_device_name *), const char *text,
		 size_t length, struct rota_device_name *out, struct rota_error *err)
{
	struct scanner in = { .next = text, .end = text + length };
	struct rota_device_name name = { 0 };

	if (!take_name(&in, &name))
		return rota_fail(err, ROTA_INVALID_ARGUMENT,
				 "device name '%.*s%s': expected %s at character %td",
				 (int)(length < QUOTED_MAX ? length : QUOTED_MAX), text,
				 length > QUOTED_MAX ? "..." : "", in.expected, in.next - text + 1);
	*out = name;
	return ROTA_OK;
}

int rota_device_name_parse(const char *text, size_t length, struct rota_device_name *out,
			   struct rota_error *err)
{
	return parse(take_full_name, text, length, out, err);
}

int rota_device_name_parse_local(const char *text, size_t length, struct rota_device_name *out,
				 struct rota_error *err)
{
	return parse(take_local_name, text, length, out, err);
}

static void append(struct rota_device_name_text *out, const char *label, const char *value)
{
	size_t used = strlen(out->text);

	if (value[0])
		snprintf(out->text + used, sizeof(out->text) - used, "%s%s", label, value);
}

static void append_number(struct rota_device_name_text *out, const char *label,
			  struct rota_device_number number, const char *when_unset)
{
	char digits[16];

	snprintf(digits, sizeof(digits), "%u", number.value);
	append(out, label, number.set ? digits : when_unset);
}

struct rota_device_name_text rota_device_name_text(const struct rota_device_name *name)
{
	struct rota_device_name_text out = { 0 };

	append(&out, "/job:", name->job);
	append_number(&out, "/replica:", name->replica, "");
	append_number(&out, "/task:", name->task, "");
	append(&out, "/device:", name->type);
	if (name->type[0])
		append_number(&out, ":", name->id, "*");
	return out;
}

static bool word_matches(const char *pattern, const char *word)
{
	return !pattern[0] || strcmp(pattern, word) == 0;
}

static bool number_matches(struct rota_device_number pattern, struct rota_device_number number)
{
	return !pattern.set || (number.set && pattern.value == number.value);
}

static bool address_matches(const struct rota_device_name *pattern,
			    const struct rota_device_name *name)
{
	return word_matches(pattern->job, name->job) &&
	       number_matches(pattern->replica, name->replica) &&
	       number_matches(pattern->task, name->task);
}

bool rota_device_name_matches(const struct rota_device_name *pattern,
			      const struct rota_device_name *name)
{
	return address_matches(pattern, name) && word_matches(pattern->type, name->type) &&
	       number_matches(pattern->id, name->id);
}

bool rota_device_name_same_address_space(const struct rota_device_name *a,
					 const struct rota_device_name *b)
{
	return a->job[0] && a->replica.set && a->task.set && address_matches(a, b);
}

/* This and the next return false on a conflict. */
static bool merge_word(char word[ROTA_DEVICE_WORD_MAX + 1], const char *other)
{
	if (!word[0])
		memcpy(word, other, strlen(other) + 1);
	return word_matches(other, word);
}

static bool merge_number(struct rota_device_number *number, struct rota_device_number other)
{
	if (!number->set)
		*number = other;
	return number_matches(other, *number);
}

/* Returns the field that conflicts, or NULL. */
static const char *merge_fields(struct rota_device_name *name, const struct rota_device_name *other,
				bool soft)
{
	if (!merge_word(name->job, other->job))
		return "job";
	if (!merge_number(&name->replica, other->replica))
		return "replica";
	if (!merge_number(&name->task, other->task))
		return "task";

	bool types_agree = merge_word(name->type, other->type);

	if (types_agree && merge_number(&name->id, other->id))
		return NULL;
	if (!soft)
		return types_agree ? "id" : "type";
	if (!types_agree)
		name->type[0] = '\0';
	name->id = (struct rota_device_number){ 0 };
	return NULL;
}

static int merge(struct rota_device_name *name, const struct rota_device_name *other, bool soft,
		 struct rota_error *err)
{
	struct rota_device_name merged = *name;
	const char *conflict = merge_fields(&merged, other, soft);

	if (conflict)
		return rota_fail(err, ROTA_INVALID_ARGUMENT, "devices '%s' and '%s' differ in %s",
				 rota_device_name_text(name).text,
				 rota_device_name_text(other).text, conflict);
	*name = merged;
	return ROTA_OK;
}

int rota_device_name_merge(struct rota_device_name *name, const struct rota_device_name *other,
			   struct rota_error *err)
{
	return merge(name, other, false, err);
}

int rota_device_name_merge_soft(struct rota_device_name *name, const struct rota_device_name *other,
				struct rota_error *err)
{
	return merge(name, other, true, err);
}

int rota_device_name_resolve(const struct rota_device_name *name, struct rota_device_id *out,
			     struct rota_error *err)
{
	struct rota_device_name host = rota_this_host;
	bool gpu = strcmp(name->type, "GPU") == 0;

	host.task = (struct rota_device_number){ true, name->task.value };
	if (!address_matches(name, &host))
		return rota_fail(
			err, ROTA_INVALID_ARGUMENT,
			"device '%s' is not of this job, which is '/job:localhost/replica:0'",
			rota_device_name_text(name).text);
	if (name->task.value >= ROTA_MAX_HOSTS)
		return rota_fail(err, ROTA_INVALID_ARGUMENT,
				 "device '%s': a job has at most %d hosts",
				 rota_device_name_text(name).text, ROTA_MAX_HOSTS);
	if (!name->type[0])
		return rota_fail(err, ROTA_INVALID_ARGUMENT,
				 "the device has no type; write /device:CPU:%u or /device:GPU:%u",
				 name->id.value, name->id.value);
	if (!gpu && strcmp(name->type, "CPU") != 0)
		return rota_fail(err, ROTA_INVALID_ARGUMENT,
				 "device '%s' has type '%s'; expected CPU or GPU, in capitals",
				 rota_device_name_text(name).text, name->type);
	*out = (struct rota_device_id){
		.type = gpu ? ROTA_DEVICE_GPU : ROTA_DEVICE_CPU,
		.index = name->id.value,
		.host = name->task.value,
	};
	return ROTA_OK;
}
