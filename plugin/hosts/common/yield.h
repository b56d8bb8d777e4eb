/* DNT_YIELD makes one of darknet's functions weak, so that the plugin's takes its place, in calls
 * from the same file too. The stock body keeps a second name, dnt_stock_<function>, for the plugin
 * to call. This has to happen while compiling, because -Ofast binds the calls within a file before
 * the linker sees them. Each host's hooked.h says which functions yield. */

#define DNT_PRAGMA(text) _Pragma(#text)
/* In assembler, where link-time optimisation fails to link. An `alias` attribute would then bind to
 * the hook, which would call itself for ever. */
#define DNT_ALIAS_SYMBOL(function, symbol)                                                         \
    __asm__(".globl dnt_stock_" #function "\n.hidden dnt_stock_" #function                         \
            "\n.set dnt_stock_" #function ", " #symbol);
#define DNT_ALIAS(function) DNT_ALIAS_SYMBOL(function, function)
#define DNT_YIELD(function) DNT_PRAGMA(weak function) DNT_ALIAS(function)

#ifdef GPU
#define DNT_YIELD_LAYER(function) DNT_YIELD(function##_gpu)
#else
#define DNT_YIELD_LAYER(function) DNT_YIELD(function)
#endif

/* Without a strong reference, a link against libdarknet.a would silently leave the plugin out. */
#ifdef __cplusplus
extern "C" const char dnt_hooks_linked;
#else
extern const char dnt_hooks_linked;
#endif
__attribute__((used)) static const char *const dnt_hooks_reference = &dnt_hooks_linked;
