/* SPDX-License-Identifier: MIT */
/*
 * The assembly behind a site: its nop, its two notes, and its category's semaphore.
 *
 * Only the category is pasted into the template. Names and keys may hold any character, so they are
 * operands, and the note has their addresses; a relocation of type NONE keeps the linker from
 * collecting them. Values are registers or constants and never memory, so that no operand names a
 * symbol that stripping would remove. What exists once in a file lives in a COMDAT group.
 * Statements end in semicolons, because Clang looks up the source location of each line.
 */
#ifndef TRACEPROBE_DETAIL_NOTE_H
#define TRACEPROBE_DETAIL_NOTE_H

/* clang-format off */
#ifdef __x86_64__
/* Any kernel can probe the first nop. One that turns the second into a call does so faster. */
#define TRACEPROBE_PROBE_ ".byte 0x90,0x66,0x2e,0x0f,0x1f,0x84,0,0,0,0,0;"
#define TRACEPROBE_ENTRY_ "endbr64;"
#define TRACEPROBE_LARGEST_PAGE_ "4096"
#define TRACEPROBE_KEEP_ ";.reloc .,R_X86_64_NONE,"
#define TRACEPROBE_SYMBOL_ "i"
#define TRACEPROBE_ADDRESS_ "%c"
#define TRACEPROBE_WIDE_CONSTANT_ "%P"
#define TRACEPROBE_REGISTER_ "%"
#define TRACEPROBE_FIRST_PARAMETER_ "%%rdi"
#define TRACEPROBE_ADDRESS_OF_(symbol) "leaq " symbol "(%%rip),%[out];"
#else
#define TRACEPROBE_PROBE_ "nop;"
#define TRACEPROBE_ENTRY_ "hint 34;"
#define TRACEPROBE_LARGEST_PAGE_ "65536"
#define TRACEPROBE_KEEP_ ";.reloc .,R_AARCH64_NONE,"
#define TRACEPROBE_SYMBOL_ "S"
#define TRACEPROBE_ADDRESS_ "%"
#define TRACEPROBE_WIDE_CONSTANT_ "%c"
#define TRACEPROBE_REGISTER_ "%x"
#define TRACEPROBE_FIRST_PARAMETER_ "x0"
#define TRACEPROBE_ADDRESS_OF_(symbol) \
	"adrp %[out]," symbol ";add %[out],%[out],:lo12:" symbol ";"
#endif

/* "inline" has the compiler count the statement as one instruction and not by its lines. */
#if defined(__clang__) ? __clang_major__ >= 11 : __GNUC__ >= 9
#define TRACEPROBE_ASM_ __asm__ __inline__
#else
#define TRACEPROBE_ASM_ __asm__
#endif

#define TRACEPROBE_GROUP_(section, flags, type, group) \
	".pushsection " section ",\"" flags "G\",%%" type "," group ",comdat;"
#define TRACEPROBE_LABEL_(symbol) ".weak " symbol ";.hidden " symbol ";" symbol ":;"

/* A note's section is pushed first. docs/probe-abi.md has the fields of ours. */
#define TRACEPROBE_NOTE_ ".balign 4;.4byte 11,984f-983f,2;.asciz \"traceprobe\";.balign 4;983:"
#define TRACEPROBE_NOTE_END_ "984:.balign 4;.popsection;"
/* One that describes no site. */
#define TRACEPROBE_FILE_NOTE_TEXT_(kind, addresses, size) \
	TRACEPROBE_NOTE_ ".8byte " addresses ";.4byte " size ";.byte " TRACEPROBE_TEXT_(kind) \
	",0,0,0,0,0;" TRACEPROBE_NOTE_END_
#define TRACEPROBE_FILE_NOTE_(group, kind, addresses) \
	TRACEPROBE_GROUP_(".note.traceprobe", "", "note", group) TRACEPROBE_FILE_NOTE_TEXT_(kind, addresses, "0")

/*
 * gold fails to link a note whose code it has collected. It never collects this section, so the code
 * stays, as it does with bfd. lld collects both, and leaves a note that the reader must reject.
 */
#define TRACEPROBE_ROOT_ ".pushsection .gcc_except_table.traceprobe,"

/*
 * The kernel finds a semaphore by its file offset, in the first writable mapping of that page. lld
 * may map a page twice, so we make the section begin a page of its own, of any size.
 */
#define TRACEPROBE_SEMAPHORES_(group) \
	".ifndef traceprobe_v2_page;.pushsection .probes,\"awG\",%%progbits,traceprobe_v2_page,comdat;" \
	".balign " TRACEPROBE_LARGEST_PAGE_ ";.weak traceprobe_v2_page;.hidden traceprobe_v2_page;" \
	"traceprobe_v2_page:.2byte 0;.popsection;.endif;.pushsection .probes,\"awG\",%%progbits," \
	group ",comdat;.balign 2" TRACEPROBE_KEEP_ "traceprobe_v2_page;"

/* The compiler or the assembler would take these characters for its own, and change the category. */
#define TRACEPROBE_CHECK_CATEGORY_(cat) \
	enum { traceprobe_is_plain_ = !__builtin_strchr(cat, '%') && !__builtin_strchr(cat, '{') && \
				      !__builtin_strchr(cat, '\\') }; \
	TRACEPROBE_ASSERT_(traceprobe_is_plain_, "a traceprobe category cannot have %, { or a backslash");
#define TRACEPROBE_SEMAPHORE_(cat) "\"traceprobe_v1_on:" TRACEPROBE_PREFIX_ ":" cat "\""
#define TRACEPROBE_PREFIX_SIZE_ [prefix] "n"(sizeof(TRACEPROBE_PREFIX_) - 1)

/* The semaphore, and an anchor by which a session raises it where no direct site would. */
#define TRACEPROBE_CATEGORY_(cat, semaphore) \
	".ifndef " semaphore ";.pushsection .text.traceprobe,\"axG\",%%progbits," semaphore \
	",comdat;.balign 4;979:nop;ret;.popsection;" TRACEPROBE_SEMAPHORES_(semaphore) \
	TRACEPROBE_KEEP_ "979b;.weak " semaphore ";.hidden " semaphore ";" semaphore \
	":.2byte 0;" TRACEPROBE_ROOT_ "\"a?\",%%progbits" TRACEPROBE_KEEP_ semaphore \
	";.byte 0;.popsection;.pushsection .note.traceprobe,\"?\",%%note;" TRACEPROBE_NOTE_ \
	".8byte 979b," semaphore ",0,0;.4byte 0;.byte " TRACEPROBE_TEXT_(TRACEPROBE_KIND_ANCHOR) \
	",0,%c[prefix],0;.asciz \"" TRACEPROBE_PREFIX_ cat "\";.byte 0;" TRACEPROBE_NOTE_END_ \
	".popsection;.endif;"

/*
 * A site's two notes, up to its semaphore. The one that other tools read names the byte from which
 * they tell if the file has moved.
 */
#define TRACEPROBE_STAPSDT_NOTE_ \
	";980:;.ifndef _.stapsdt.base;.pushsection .stapsdt.base,\"aG\",%%progbits,.stapsdt.base,comdat;" \
	".weak _.stapsdt.base;.hidden _.stapsdt.base;_.stapsdt.base:.byte 0;.size _.stapsdt.base,1;" \
	".popsection;.endif" TRACEPROBE_KEEP_ "_.stapsdt.base;.pushsection .note.stapsdt,\"?\",%%note;" \
	".balign 4;.4byte 8,984f-983f,3;.asciz \"stapsdt\";983:.8byte 980b,_.stapsdt.base,"
#define TRACEPROBE_SITE_NOTE_ \
	TRACEPROBE_ROOT_ "\"a?\",%%progbits" TRACEPROBE_KEEP_ "980b;.byte 0;.popsection;" \
	".pushsection .note.traceprobe,\"?\",%%note;" TRACEPROBE_NOTE_ ".8byte 980b,"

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
#define TRACEPROBE_PROBE_NAME_14 "span"

/* The types are one operand, as there may be only 30. */
#define TRACEPROBE_TYPE_TEXT_(i, key, value) \
	TRACEPROBE_KEEP_ TRACEPROBE_ADDRESS_ "[k" #i "];.set .Ltraceprobe_" #i ",(.Ltraceprobe_types>>(5*" #i "))&31"
/* A sign if it has one, and a size, which is 8 for any string. */
#define TRACEPROBE_OPERAND_TEXT_(i, key, value) \
	".set .Ltraceprobe_,.Ltraceprobe_" #i ";.if .Ltraceprobe_<8;.byte 45;.endif;.byte 48+(1<<((.Ltraceprobe_|(.Ltraceprobe_/27*3))&3));.ascii \"@" \
	TRACEPROBE_REGISTER_ "[v" #i "]\";.if " #i ";.byte 32;.endif;"
#define TRACEPROBE_OPERANDS_TEXT_(count, ...) \
	".if .Ltraceprobe_name;.ascii \"8@" TRACEPROBE_REGISTER_ "[vname]\";.if " #count ";.byte 32;.endif;.endif;" \
	TRACEPROBE_EACH_##count(TRACEPROBE_OPERAND_TEXT_, __VA_ARGS__) ".byte 0;" TRACEPROBE_NOTE_END_
#define TRACEPROBE_VALUE_TEXT_(i, key, value) ".8byte " TRACEPROBE_ADDRESS_ "[k" #i "];.byte .Ltraceprobe_" #i ";"

/*
 * Goes just before the site's instructions, which begin at the label 980. A scope's id is in our
 * note alone: `id_value` describes it, and `id_operand` says where it is.
 */
#define TRACEPROBE_SITE_TEXT_(count, kind, cat, semaphore, flags, id_value, id_operand, ...) \
	".set .Ltraceprobe_types," TRACEPROBE_WIDE_CONSTANT_ "[types];.set .Ltraceprobe_name,.Ltraceprobe_types>>(5*" #count \
	");.set .Ltraceprobe_named,(.Ltraceprobe_name+31)/32" \
	TRACEPROBE_KEEP_ semaphore TRACEPROBE_KEEP_ TRACEPROBE_ADDRESS_ "[name]" \
	TRACEPROBE_KEEP_ TRACEPROBE_ADDRESS_ "[file]" \
	TRACEPROBE_EACH_##count(TRACEPROBE_TYPE_TEXT_, __VA_ARGS__) \
	TRACEPROBE_STAPSDT_NOTE_ semaphore ";.asciz \"" TRACEPROBE_PREFIX_ cat "\";.asciz \"" \
	TRACEPROBE_PROBE_NAME_##kind "\";" TRACEPROBE_OPERANDS_TEXT_(count, __VA_ARGS__) \
	TRACEPROBE_SITE_NOTE_ semaphore "," TRACEPROBE_ADDRESS_ "[name]," TRACEPROBE_ADDRESS_ "[file];.4byte " \
	TRACEPROBE_TEXT_(__LINE__) ";.byte " #kind "," #flags "+2*.Ltraceprobe_named,%c[prefix]," #count \
	"+.Ltraceprobe_named+(((" #flags ")/64)&1);" id_value \
	".if .Ltraceprobe_name;.8byte 0;.byte .Ltraceprobe_name;.endif;" \
	TRACEPROBE_EACH_##count(TRACEPROBE_VALUE_TEXT_, __VA_ARGS__) \
	".asciz \"" TRACEPROBE_PREFIX_ cat "\";" id_operand TRACEPROBE_OPERANDS_TEXT_(count, __VA_ARGS__)
#define TRACEPROBE_ID_VALUE_(type) ".8byte 0;.byte " TRACEPROBE_TEXT_(type) ";"

#define TRACEPROBE_VALUE_INPUTS_(i, key, value) \
	, [k##i] TRACEPROBE_SYMBOL_(key), [v##i] "nr"(TRACEPROBE_WORD_(i))
#define TRACEPROBE_SITE_INPUTS_(count, text, ...) \
	[name] TRACEPROBE_SYMBOL_(TRACEPROBE_FIXED_NAME_(text)), [file] TRACEPROBE_SYMBOL_(__FILE__), \
	TRACEPROBE_PREFIX_SIZE_, [types] "n"(TRACEPROBE_SHAPE_(types) + 0), \
	[vname] "nr"(TRACEPROBE_SHAPE_(is_named) ? TRACEPROBE_WORD_(name) : 0) \
	TRACEPROBE_EACH_##count(TRACEPROBE_VALUE_INPUTS_, __VA_ARGS__)

/*
 * A scope's id is an address in its function's frame, which no other fiber or coroutine has. A
 * coroutine's frame is not on the stack, and only a variable's address finds it. That would also
 * make -fstack-protector-strong guard the function, so GCC avoids it where it can. The id's operand
 * is then a register and a distance, and takes no instruction.
 */
#if defined(__cpp_impl_coroutine) || defined(__cpp_coroutines)
#define TRACEPROBE_MARKER_(marker) *marker __attribute__((unused))
#define TRACEPROBE_FRAME_(marker) static_cast<const void *>(&marker)
#define TRACEPROBE_FRAME_INPUT_(frame) [id] "r"(frame)
#define TRACEPROBE_FRAME_TEXT_ "%[id]"
#elif defined(__clang__)
#define TRACEPROBE_MARKER_(marker) marker[0] __attribute__((unused)) = {}
#define TRACEPROBE_FRAME_(marker) TRACEPROBE_CAST_(const void *, marker)
#define TRACEPROBE_FRAME_INPUT_(frame) [id] "m"(*TRACEPROBE_CAST_(const char *, frame))
#define TRACEPROBE_FRAME_TEXT_ "%[id]"
#else
#define TRACEPROBE_MARKER_(marker) *marker __attribute__((unused)) = 0
#define TRACEPROBE_FRAME_(marker) __builtin_dwarf_cfa()
#define TRACEPROBE_FRAME_INPUT_(frame) [id] "p"(frame)
#define TRACEPROBE_FRAME_TEXT_ "%a[id]"
#endif

#ifdef __x86_64__
#define TRACEPROBE_READ_SEMAPHORE_(symbol) "cmpw $0," symbol "(%%rip)"
#define TRACEPROBE_SEMAPHORE_OUTPUT_ "=@ccne"
#else
#define TRACEPROBE_READ_SEMAPHORE_(symbol) \
	"adrp %x[out]," symbol ";ldrh %w[out],[%x[out],:lo12:" symbol "]"
#define TRACEPROBE_SEMAPHORE_OUTPUT_ "=r"
#endif

#define TRACEPROBE_ENABLED_(cat) TRACEPROBE_IS_RAISED_(cat, TRACEPROBE_SEMAPHORE_(cat))
#define TRACEPROBE_IS_RAISED_(cat, semaphore) \
	(!TRACEPROBE_COMPILING_ && __builtin_expect(__extension__({ \
		TRACEPROBE_CHECK_CATEGORY_("" cat) \
		int traceprobe_on_ = 0; \
		TRACEPROBE_ASM_ __volatile__( \
			TRACEPROBE_CATEGORY_(cat, semaphore) TRACEPROBE_READ_SEMAPHORE_(semaphore) \
			: [out] TRACEPROBE_SEMAPHORE_OUTPUT_(traceprobe_on_) \
			: TRACEPROBE_PREFIX_SIZE_); \
		traceprobe_on_; \
	}) != 0, 0))
/* clang-format on */

#endif
