#include <stdbool.h>

bool has_kernels(void);

int main(void) { return has_kernels() ? 0 : 1; }
