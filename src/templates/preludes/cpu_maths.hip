#define BUILTIN(name) __builtin_##name
