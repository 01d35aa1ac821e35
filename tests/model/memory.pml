/*
 * Weak memory, after C11's rules: weaker than Arm's, and so than x86's.
 *
 * An atomic word keeps its last three values, and a load may return any that the thread does not
 * know to be out of date. So stores may be seen, and loads may seem to run, in any order. What a
 * thread knows is its view. A release store carries the view to the acquire load that reads it,
 * and full fences pass it on from one to the next.
 *
 * An access to a plain word must know of the one before it; anything else is a data race. That is
 * also how a load that is overtaken by a later store shows.
 *
 * Define THREADS, ATOMICS and PLAINS first. A thread has a variable `me`.
 */
#define RELAXED 0
#define ACQUIRE 1
#define RELEASE 2
#define ACQ_REL 3
#define SEQ_CST 7 /* on anything but a fence, taken to be no more than ACQ_REL */

#define AGES 3

/* What a thread knows of: for each word, a bit in each set. Atomic words come first. */
typedef View {
	int newest;
	int previous
}

typedef Store {
	byte value;
	View carried
}

typedef Word {
	Store by_age[AGES]
}

View views[THREADS];
View fenced; /* as of the latest full fence */
Word words[ATOMICS];
byte plain[PLAINS];
bool data_race;

#define KNOWS(set, word) (views[me].set >> (word) & 1)
#define IS_CURRENT(word) KNOWS(newest, word)

/* Which ordering is relaxed or which bug is planted; 0 for none. One verifier serves for all. */
hidden byte mutant;

/* The arguments of the C functions. */
hidden byte the_thread, the_word, the_age, the_value, the_order;

c_code {
	typedef struct View View;
	typedef struct Store Store;

	static void learn(View *view, View from)
	{
		view->newest |= from.newest;
		view->previous |= from.previous;
	}

	static void unlearn(View *view, View known)
	{
		view->newest &= ~known.newest;
		view->previous &= ~known.previous;
	}

	static void fall_behind(View *view, View bit)
	{
		view->previous = (view->previous & ~bit.previous) | (view->newest & bit.previous);
		view->newest &= ~bit.newest;
	}

	static void change_shared_views(void (*change)(View *, View), View by)
	{
		change(&now.fenced, by);
		for (int word = 0; word < ATOMICS; word++)
			for (int age = 0; age < AGES; age++)
				change(&now.words[word].by_age[age].carried, by);
	}

	/* Clears what can no longer matter, so that states which differ only there are one. */
	static void forget(void)
	{
		View by_all = { -1, -1 };

		for (int thread = 0; thread < THREADS; thread++) {
			by_all.newest &= now.views[thread].newest;
			by_all.previous &= now.views[thread].previous;
		}
		change_shared_views(unlearn, by_all);
		for (int word = 0; word < ATOMICS; word++) {
			if (by_all.newest >> word & 1)
				memset(&now.words[word].by_age[1], 0, sizeof(Store));
			if (by_all.previous >> word & 1)
				memset(&now.words[word].by_age[2], 0, sizeof(Store));
		}
	}

	/* Leaves every view but this thread's one access behind. */
	static void supersede(View bit)
	{
		change_shared_views(fall_behind, bit);
		for (int thread = 0; thread < THREADS; thread++)
			(thread == the_thread ? learn : fall_behind)(&now.views[thread], bit);
	}

	static void observe(void)
	{
		const Store *store = &now.words[the_word].by_age[the_age];
		View *view = &now.views[the_thread];

		learn(view, (View){ (the_age == 0) << the_word, (the_age <= 1) << the_word });
		if (the_order & ACQUIRE)
			learn(view, store->carried);
	}

	/* An update also carries what the store that it replaces did: C11's release sequence. */
	static void append(int is_update)
	{
		Store *by_age = now.words[the_word].by_age;

		supersede((View){ 1 << the_word, 1 << the_word });
		memmove(by_age + 1, by_age, (AGES - 1) * sizeof(Store));
		by_age->value = the_value;
		if (!is_update)
			by_age->carried = (View){ 0, 0 };
		if (the_order & RELEASE)
			learn(&by_age->carried, now.views[the_thread]);
	}

	static void full_fence(void)
	{
		learn(&now.views[the_thread], now.fenced);
		learn(&now.fenced, now.views[the_thread]);
	}
}

#define WITH(word, age, value, order) \
	the_thread = me; the_word = word; the_age = age; the_value = value; the_order = order

#define NEWEST(word) words[word].by_age[0].value

inline load_aged(word, age, order, result) {
	WITH(word, age, 0, order);
	result = words[the_word].by_age[age].value;
	c_code { observe(); forget(); }
}

inline load(word, order, result) {
	if
	:: d_step { load_aged(word, 0, order, result) }
	:: d_step { !KNOWS(newest, word) -> load_aged(word, 1, order, result) }
	:: d_step { !KNOWS(previous, word) -> load_aged(word, 2, order, result) }
	fi
}

inline store(word, content, order) {
	d_step { WITH(word, 0, content, order); c_code { append(0); forget(); } }
}

inline update(word, content, order) {
	d_step { WITH(word, 0, content, order); c_code { observe(); append(1); forget(); } }
}

inline increment(word, order) {
	update(word, NEWEST(word) + 1, order)
}

inline compare_exchange(word, expected, content, order) {
	atomic {
		if
		:: NEWEST(word) == expected -> update(word, content, order)
		:: else
		fi
	}
}

inline fence(order) {
	d_step { WITH(0, 0, 0, order); c_code { if (the_order == SEQ_CST) full_fence(); forget(); } }
}

inline access(word) {
	WITH(ATOMICS + word, 0, 0, 0);
	data_race = !IS_CURRENT(the_word);
	assert(!data_race);
	c_code { supersede((View){ 1 << the_word, 0 }); forget(); }
}

inline read(word, result) {
	d_step { access(word); result = plain[word] }
}

inline write(word, content) {
	d_step { access(word); plain[word] = content }
}

/* The thread knows of every store so far. */
inline catch_up() {
	d_step { views[me].newest = -1; views[me].previous = -1; c_code { forget(); } }
}

inline start_memory() {
	c_code { mutant = atoi(getenv("MUTANT")); memset(now.views, -1, sizeof(now.views)); }
}
