/* SPDX-License-Identifier: MIT */
/*
 * The assembly behind a site: its nop, its two notes, and its category's semaphore.
 *
 * Only the category is pasted into the template. Names and keys may hold any character, so they are
 * operands, and the note has their addresses; a relocation of type NONE keeps the linker from
 * collecting them. Values are registers or constants and never memory, so that no operand names a
 * symbol that stripping would remove. What exists once in a file lives in a COMDAT group.
 */
#ifndef TRACEPROBE_DETAIL_NOTE_H
#define TRACEPROBE_DETAIL_NOTE_H

/* clang-format off */
#ifdef __x86_64__
/* Any kernel can probe the first nop. One that turns the second into a call does so faster. */
#define TRACEPROBE_NOP_ ".byte 0x90\n"
#define TRACEPROBE_PROBE_ ".byte 0x90,0x66,0x2e,0x0f,0x1f,0x84,0,0,0,0,0\n"
#define TRACEPROBE_ENTRY_ "endbr64\n"
#define TRACEPROBE_LARGEST_PAGE_ "4096"
#define TRACEPROBE_NONE_ "R_X86_64_NONE"
#define TRACEPROBE_SYMBOL_ "i"
#define TRACEPROBE_SYMBOL_TEXT_(operand) "%c[" operand "]"
#define TRACEPROBE_WORD_TEXT_(operand) "%[" operand "]"
#define TRACEPROBE_ADDRESS_OF_(symbol) "leaq " symbol "(%%rip),%[out]\n"
#else
#define TRACEPROBE_NOP_ "nop\n"
#define TRACEPROBE_PROBE_ "nop\n"
#define TRACEPROBE_ENTRY_ "hint 34\n"
#define TRACEPROBE_LARGEST_PAGE_ "65536"
#define TRACEPROBE_NONE_ "R_AARCH64_NONE"
#define TRACEPROBE_SYMBOL_ "S"
#define TRACEPROBE_SYMBOL_TEXT_(operand) "%[" operand "]"
#define TRACEPROBE_WORD_TEXT_(operand) "%x[" operand "]"
#define TRACEPROBE_ADDRESS_OF_(symbol) \
	"adrp %[out]," symbol "\nadd %[out],%[out],:lo12:" symbol "\n"
#endif

/* "inline" has the compiler count the statement as one instruction and not by its lines. */
#if defined(__clang__) ? __clang_major__ >= 11 : __GNUC__ >= 9
#define TRACEPROBE_ASM_ __asm__ __inline__
#else
#define TRACEPROBE_ASM_ __asm__
#endif

#define TRACEPROBE_KEEP_(symbol) ".reloc .," TRACEPROBE_NONE_ "," symbol "\n"
#define TRACEPROBE_GROUP_(section, flags, type, group) \
	".pushsection " section ",\"" flags "G\",%%" type "," group ",comdat\n"
#define TRACEPROBE_LABEL_(symbol) ".weak " symbol "\n.hidden " symbol "\n" symbol ":\n"
#define TRACEPROBE_NOTE_(owner, type, content) \
	".balign 4\n.4byte 982f-981f,984f-983f," type "\n" \
	"981:.asciz \"" owner "\"\n982:.balign 4\n983:\n" content "984:.balign 4\n.popsection\n"

/*
 * gold fails to link a note whose code it has collected. It never collects this section, so the code
 * stays, as it does with bfd. lld collects both, and leaves a note that the reader must reject.
 */
#define TRACEPROBE_ROOT_ ".gcc_except_table.traceprobe"
#define TRACEPROBE_ROOT_TEXT_(symbol) TRACEPROBE_KEEP_(symbol) ".byte 0\n.popsection\n"

/* Our note, up to its values. docs/probe-abi.md has the fields. */
#define TRACEPROBE_HEAD_(addresses, line, kind, flags, prefix_size, count) \
	".8byte " addresses "\n.4byte " line "\n" \
	".byte " TRACEPROBE_TEXT_(kind) "," flags "," prefix_size "," count "\n"
#define TRACEPROBE_OUR_NOTE_(content) \
	TRACEPROBE_NOTE_("traceprobe", TRACEPROBE_TEXT_(TRACEPROBE_ABI_VERSION), content)

/*
 * The kernel finds a semaphore by its file offset, in the first writable mapping of that page. lld
 * may map a page twice, so we make the section begin a page of its own.
 */
#define TRACEPROBE_SEMAPHORES_(group) \
	".ifndef traceprobe_v1_page\n" \
	TRACEPROBE_GROUP_(".probes", "aw", "progbits", "traceprobe_v1_page") \
	".balign 4096\n" TRACEPROBE_LABEL_("traceprobe_v1_page") ".2byte 0\n.popsection\n.endif\n" \
	TRACEPROBE_GROUP_(".probes", "aw", "progbits", group) \
	".balign 2\n" TRACEPROBE_KEEP_("traceprobe_v1_page")

#define TRACEPROBE_SEMAPHORE_(cat) "\"traceprobe_v1_on:" TRACEPROBE_PREFIX_ ":" cat "\""
#define TRACEPROBE_PREFIX_SIZE_ [prefix] "n"(sizeof(TRACEPROBE_PREFIX_) - 1)
#define TRACEPROBE_CATEGORY_TEXT_(cat) ".asciz \"" TRACEPROBE_PREFIX_ cat "\"\n"

/* The semaphore, and an anchor by which a session raises it where no direct site would. */
#define TRACEPROBE_CATEGORY_(cat) \
	".ifndef " TRACEPROBE_SEMAPHORE_(cat) "\n" \
	TRACEPROBE_GROUP_(".text.traceprobe", "ax", "progbits", TRACEPROBE_SEMAPHORE_(cat)) \
	".balign 4\n979:" TRACEPROBE_NOP_ "ret\n.popsection\n" \
	TRACEPROBE_SEMAPHORES_(TRACEPROBE_SEMAPHORE_(cat)) \
	TRACEPROBE_KEEP_("979b") \
	TRACEPROBE_LABEL_(TRACEPROBE_SEMAPHORE_(cat)) ".2byte 0\n.popsection\n" \
	TRACEPROBE_GROUP_(TRACEPROBE_ROOT_, "a", "progbits", TRACEPROBE_SEMAPHORE_(cat)) \
	TRACEPROBE_ROOT_TEXT_(TRACEPROBE_SEMAPHORE_(cat)) \
	TRACEPROBE_GROUP_(".note.traceprobe", "", "note", TRACEPROBE_SEMAPHORE_(cat)) \
	TRACEPROBE_OUR_NOTE_( \
		TRACEPROBE_HEAD_("979b," TRACEPROBE_SEMAPHORE_(cat) ",0,0", "0", \
				 TRACEPROBE_KIND_ANCHOR, "0", "%c[prefix]", "0") \
		TRACEPROBE_CATEGORY_TEXT_(cat) ".byte 0\n") \
	".endif\n"

/* The note that other tools read. It names the byte from which they tell if the file has moved. */
#define TRACEPROBE_STAPSDT_NOTE_(semaphore, texts) \
	".ifndef _.stapsdt.base\n" \
	TRACEPROBE_GROUP_(".stapsdt.base", "a", "progbits", ".stapsdt.base") \
	TRACEPROBE_LABEL_("_.stapsdt.base") ".byte 0\n.size _.stapsdt.base,1\n.popsection\n.endif\n" \
	TRACEPROBE_KEEP_("_.stapsdt.base") \
	".pushsection .note.stapsdt,\"?\",%%note\n" \
	TRACEPROBE_NOTE_("stapsdt", "3", ".8byte 980b,_.stapsdt.base," semaphore "\n" texts)
#define TRACEPROBE_SITE_NOTE_(content) \
	".pushsection " TRACEPROBE_ROOT_ ",\"a?\",%%progbits\n" TRACEPROBE_ROOT_TEXT_("980b") \
	".pushsection .note.traceprobe,\"?\",%%note\n" TRACEPROBE_OUR_NOTE_(content)

/* By the number of the kind, since a word such as BEGIN may be a macro of the application. */
#define TRACEPROBE_PROBE_NAME_1 "scope"
#define TRACEPROBE_PROBE_NAME_3 "begin"
#define TRACEPROBE_PROBE_NAME_4 "end"
#define TRACEPROBE_PROBE_NAME_5 "instant"
#define TRACEPROBE_PROBE_NAME_6 "counter"
#define TRACEPROBE_PROBE_NAME_7 "async_begin"
#define TRACEPROBE_PROBE_NAME_8 "async_instant"
#define TRACEPROBE_PROBE_NAME_9 "async_end"
#define TRACEPROBE_PROBE_NAME_10 "flow_begin"
#define TRACEPROBE_PROBE_NAME_11 "flow_step"
#define TRACEPROBE_PROBE_NAME_12 "flow_end"

/* The types come in two operands, because a constant may have 31 bits and there may be 30 operands. */
#define TRACEPROBE_TYPE_TEXT_(i) "((((%c[high]<<30)+%c[low])>>(6*" #i "))&63)"
#define TRACEPROBE_OPERAND_TEXT_(i, key, value) \
	".if " TRACEPROBE_TYPE_TEXT_(i) "<8\n.ascii \"-\"\n.endif\n" \
	".byte 48+(1<<(" TRACEPROBE_TYPE_TEXT_(i) "&3))\n" \
	".ascii \"@" TRACEPROBE_WORD_TEXT_("v" #i) "\"\n.if " #i "\n.ascii \" \"\n.endif\n"
#define TRACEPROBE_OPERANDS_TEXT_(...) TRACEPROBE_EACH_(TRACEPROBE_OPERAND_TEXT_, __VA_ARGS__) ".byte 0\n"
#define TRACEPROBE_VALUE_TEXT_(i, key, value) \
	".8byte " TRACEPROBE_SYMBOL_TEXT_("k" #i) "\n.byte " TRACEPROBE_TYPE_TEXT_(i) "\n"
#define TRACEPROBE_KEEP_KEY_(i, key, value) TRACEPROBE_KEEP_(TRACEPROBE_SYMBOL_TEXT_("k" #i))

/* Goes just before the site's instructions, which begin at the label 980. */
#define TRACEPROBE_SITE_TEXT_(kind, cat, flags, instructions, ...) \
	TRACEPROBE_CATEGORY_(cat) \
	TRACEPROBE_KEEP_(TRACEPROBE_SEMAPHORE_(cat)) \
	TRACEPROBE_KEEP_(TRACEPROBE_SYMBOL_TEXT_("name")) \
	TRACEPROBE_KEEP_(TRACEPROBE_SYMBOL_TEXT_("file")) \
	TRACEPROBE_EACH_(TRACEPROBE_KEEP_KEY_, __VA_ARGS__) \
	"980:\n" \
	TRACEPROBE_STAPSDT_NOTE_(TRACEPROBE_SEMAPHORE_(cat), \
		TRACEPROBE_CATEGORY_TEXT_(cat) ".asciz \"" TRACEPROBE_PROBE_NAME_##kind "\"\n" \
		TRACEPROBE_OPERANDS_TEXT_(__VA_ARGS__)) \
	TRACEPROBE_SITE_NOTE_( \
		TRACEPROBE_HEAD_("980b," TRACEPROBE_SEMAPHORE_(cat) "," \
				 TRACEPROBE_SYMBOL_TEXT_("name") "," TRACEPROBE_SYMBOL_TEXT_("file"), \
				 TRACEPROBE_TEXT_(__LINE__), kind, \
				 TRACEPROBE_TEXT_(flags), "%c[prefix]", \
				 TRACEPROBE_TEXT_(TRACEPROBE_COUNT_(__VA_ARGS__))) \
		TRACEPROBE_EACH_(TRACEPROBE_VALUE_TEXT_, __VA_ARGS__) \
		TRACEPROBE_CATEGORY_TEXT_(cat) TRACEPROBE_OPERANDS_TEXT_(__VA_ARGS__)) \
	instructions

#define TRACEPROBE_VALUE_INPUTS_(i, key, value) \
	, [k##i] TRACEPROBE_SYMBOL_(key), [v##i] "nr"(TRACEPROBE_WORD_(i))
#define TRACEPROBE_SITE_INPUTS_(text, ...) \
	[name] TRACEPROBE_SYMBOL_(text), [file] TRACEPROBE_SYMBOL_(__FILE__), \
	TRACEPROBE_PREFIX_SIZE_, \
	[low] "n"(TRACEPROBE_CAST_(int, traceprobe_types_ % (1LL << 30))), \
	[high] "n"(TRACEPROBE_CAST_(int, traceprobe_types_ / (1LL << 30))) \
	TRACEPROBE_EACH_(TRACEPROBE_VALUE_INPUTS_, __VA_ARGS__)

#ifdef __x86_64__
#define TRACEPROBE_READ_SEMAPHORE_(symbol) "cmpw $0," symbol "(%%rip)"
#define TRACEPROBE_SEMAPHORE_OUTPUT_ "=@ccne"
#else
#define TRACEPROBE_READ_SEMAPHORE_(symbol) \
	"adrp %x[out]," symbol "\nldrh %w[out],[%x[out],:lo12:" symbol "]"
#define TRACEPROBE_SEMAPHORE_OUTPUT_ "=r"
#endif

#define TRACEPROBE_ENABLED_(cat) \
	(__builtin_expect(__extension__({ \
		int traceprobe_on_; \
		TRACEPROBE_ASM_ __volatile__( \
			TRACEPROBE_CATEGORY_(cat) TRACEPROBE_READ_SEMAPHORE_(TRACEPROBE_SEMAPHORE_(cat)) \
			: [out] TRACEPROBE_SEMAPHORE_OUTPUT_(traceprobe_on_) \
			: TRACEPROBE_PREFIX_SIZE_); \
		traceprobe_on_; \
	}) != 0, 0) != 0)
/* clang-format on */

#endif
