/* The assembler includes the weights from their file, which is beside this one. If the compiler is
 * told to rewrite __FILE__, define MTLC_HAT_WEIGHTS as the file's path. */
#ifndef MTLC_HAT_WEIGHTS
#define MTLC_HAT_WEIGHTS __FILE__ ".weights"
#endif
#if defined(__APPLE__)
#define MTLC_HAT_PLACE ".pushsection __TEXT,__const\n.private_extern "
#elif defined(__x86_64__)
/* The section for large data lies apart from the code, whose offsets have 32 bits. */
#define MTLC_HAT_PLACE ".pushsection .lrodata,\"a\"\n.balign 4096\n.hidden "
#else
#define MTLC_HAT_PLACE ".pushsection .rodata,\"a\"\n.hidden "
#endif
__asm__(".globl " MTLC_HAT_SYMBOL "\n" MTLC_HAT_PLACE MTLC_HAT_SYMBOL "\n.balign 64\n"
        MTLC_HAT_SYMBOL ":\n.incbin \"" MTLC_HAT_WEIGHTS "\"\n.popsection");
extern const unsigned char mtlc_hat_weights[] __asm__(MTLC_HAT_SYMBOL);
