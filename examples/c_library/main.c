/* Calls the Rust library beside it:
 *
 *   cargo matx build --example c_library
 *   cc examples/c_library/main.c target/debug/examples/libc_library.so -o target/gamma
 *   target/gamma
 */

#include <stddef.h>
#include <stdio.h>

int apply_gamma(float *values, size_t len, float gamma, char message[256]);

int main(void) {
    float values[] = {1, 2, 3};
    char message[256];
    if (apply_gamma(values, 3, 2, message) != 0) {
        fprintf(stderr, "error: %s\n", message);
        return 1;
    }
    printf("%g %g %g on %s\n", values[0], values[1], values[2], message);
    return 0;
}
