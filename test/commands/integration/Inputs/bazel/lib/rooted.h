#define ROOTED 0
