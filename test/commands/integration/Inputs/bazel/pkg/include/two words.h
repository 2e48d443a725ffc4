#define TENS 4
