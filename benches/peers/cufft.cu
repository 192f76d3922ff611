// cuFFT's transforms, out of place, with each plan made beforehand.

#include <cufft.h>

#include <string>

#include "timing.cuh"

int main() {
    float *in = random_floats(N + N / 4, 1), *out = random_floats(N + N / 4, 0);
    auto time = [&](const std::string &name, cufftHandle plan, cufftType type) {
        report(name.c_str(), [&] {
            must(type == CUFFT_C2C   ? cufftExecC2C(plan, (float2 *)in, (float2 *)out, CUFFT_FORWARD)
                 : type == CUFFT_R2C ? cufftExecR2C(plan, in, (float2 *)out)
                 : type == CUFFT_C2R ? cufftExecC2R(plan, (float2 *)in, out)
                                     : cufftExecZ2Z(plan, (double2 *)in, (double2 *)out, CUFFT_FORWARD));
        });
        must(cufftDestroy(plan));
    };
    cufftHandle plan;
    auto rows = [&](const char *name, cufftType type, int items, std::vector<int> lens) {
        for (int len : lens) {
            must(cufftPlan1d(&plan, len, type, items ? items / len : 1));
            time(name + std::to_string(len), plan, type);
        }
    };
    rows("fft_", CUFFT_C2C, N / 2, {8, 17, 256, 360, 1000, 1009, 4096, 6000, 10007, 16384, 100000, 1000003, 1 << 20, 1 << 24});
    rows("fft_one_", CUFFT_C2C, 0, {4096, 65536});
    rows("fft_f64_", CUFFT_Z2Z, N / 4, {1000, 1009, 4096, 65536});
    rows("rfft_", CUFFT_R2C, N, {1001, 4096, 1 << 20});
    for (int len : {128, 1000, 1009, 4096, 65536}) {
        int width = N / 2 / len;
        must(cufftPlanMany(&plan, 1, &len, &len, width, 1, &len, width, 1, CUFFT_C2C, width));
        time("fft_columns_" + std::to_string(len), plan, CUFFT_C2C);
    }
    must(cufftPlan2d(&plan, 4096, 4096, CUFFT_C2C));
    time("fft2", plan, CUFFT_C2C);
    // These overwrite their input, and ours do not.
    rows("irfft_", CUFFT_C2R, N, {4096, 1 << 20});
}
