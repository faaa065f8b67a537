/*
 * Takes the sample that `perf record --call-graph dwarf` would, with no privileges. It reaches
 * snapshot() by the route that its argument names, and prints the registers in perf's numbering,
 * the stack and the mappings.
 */
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

#define FRAME __attribute__((noinline, used)) static

static const unsigned char *stack_top;
static ucontext_t context;

#ifdef __x86_64__
/* push %rbp; mov %rsp,%rbp; sub $32,%rsp; call *%rdi; leave; ret */
static const unsigned char generated_code[] = {0x55, 0x48, 0x89, 0xe5, 0x48, 0x83,
                                               0xec, 0x20, 0xff, 0xd7, 0xc9, 0xc3};

static uintptr_t print_registers(void)
{
	static const int numbers[][2] = {{1, REG_RBX},  {6, REG_RBP},  {7, REG_RSP},
	                                 {8, REG_RIP},  {20, REG_R12}, {21, REG_R13},
	                                 {22, REG_R14}, {23, REG_R15}};
	for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
		printf("%d=%llu ", numbers[i][0], context.uc_mcontext.gregs[numbers[i][1]]);
	return context.uc_mcontext.gregs[REG_RSP];
}
#else
/* stp x29,x30,[sp,-16]!; mov x29,sp; blr x0; ldp x29,x30,[sp],16; ret */
static const uint32_t generated_code[] = {0xa9bf7bfd, 0x910003fd, 0xd63f0000, 0xa8c17bfd,
                                          0xd65f03c0};

static uintptr_t print_registers(void)
{
	const mcontext_t *saved = &context.uc_mcontext;
	for (int i = 19; i <= 30; i++)
		printf("%d=%llu ", i, saved->regs[i]);
	printf("31=%llu 32=%llu", saved->sp, saved->regs[30]);
	return saved->sp;
}
#endif

FRAME void snapshot(void)
{
	getcontext(&context);
	const unsigned char *byte = (const unsigned char *)print_registers();
	putchar('\n');
	while (byte < stack_top)
		printf("%02x", *byte++);
	putchar('\n');
	FILE *maps = fopen("/proc/self/maps", "re");
	for (int c; maps && (c = getc(maps)) != EOF;)
		putchar(c);
	exit(0);
}

/* It never returns, so the calls of it end their functions: their return addresses lie outside. */
FRAME void plain(void)
{
	snapshot();
}

FRAME void recurse(int depth)
{
	volatile char padding[200] = {0};
	if (depth)
		recurse(depth - 1 + padding[0]);
	else
		snapshot();
}

/* On x86-64 this frame's address is a DWARF expression. */
FRAME void realigned(size_t size)
{
	_Alignas(64) volatile char fixed[64] = {0};
	volatile char *variable = __builtin_alloca(size);
	variable[0] = fixed[0];
	snapshot();
}

FRAME void on_signal(int number)
{
	snapshot();
}

/* Its first instruction traps, so stepping back from that address would name another function. */
FRAME void trap(void)
{
	__builtin_trap();
}

FRAME void signalled(void)
{
	struct sigaction action = {.sa_handler = on_signal};
	sigaction(SIGILL, &action, NULL);
	sigaction(SIGTRAP, &action, NULL);
	trap();
}

FRAME void generated(void)
{
	char *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
	                  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	memcpy(code, generated_code, sizeof generated_code);
	__builtin___clear_cache(code, code + sizeof generated_code);
	((void (*)(void (*)(void)))code)(plain);
}

int main(int argc, char **argv)
{
	stack_top = (const unsigned char *)argv;
	const char *route = argc > 1 ? argv[1] : "";
	if (strcmp(route, "recurse") == 0)
		recurse(20 * argc);
	else if (strcmp(route, "realigned") == 0)
		realigned(strlen(route));
	else if (strcmp(route, "signalled") == 0)
		signalled();
	else if (strcmp(route, "generated") == 0)
		generated();
	else
		plain();
}
