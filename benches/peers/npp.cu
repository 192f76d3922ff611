// The workloads that NPP has a function for. Its warp skips pixels that map outside the source.

#include <cmath>
#include <npp.h>

#include "timing.cuh"

int main() {
    cudaDeviceProp gpu;
    must(cudaGetDeviceProperties(&gpu, 0));
    NppStreamContext context{};
    context.nMultiProcessorCount = gpu.multiProcessorCount;
    context.nMaxThreadsPerMultiProcessor = gpu.maxThreadsPerMultiProcessor;
    context.nMaxThreadsPerBlock = gpu.maxThreadsPerBlock;
    context.nSharedMemPerBlock = gpu.sharedMemPerBlock;
    context.nCudaDevAttrComputeCapabilityMajor = gpu.major;
    context.nCudaDevAttrComputeCapabilityMinor = gpu.minor;

    float *in = random_floats(N, 1), *out = random_floats(2 * N, 0);
    report("yuyv", [&] { must(nppiYCbCr422ToRGB_8u_C2C3R_Ctx((Npp8u *)in, 2 * 3840, (Npp8u *)out, 3 * 3840, {3840, 34560}, context)); });

    // The turn about the centre, written for coordinates from the corner.
    double c = cos(M_PI / 18), s = sin(M_PI / 18), h = SIDE / 2, p = 1e-5, q = 5e-6, w = 1 - (p + q) * h;
    double backward[3][3] = {{c + h * p, h * q - s, h * (w - c + s)}, {s + h * p, c + h * q, h * (w - s - c)}, {p, q, w}};
    NppiSize size{SIDE, SIDE};
    NppiRect all{0, 0, SIDE, SIDE};
    report("warp_f32", [&] {
        must(nppiWarpPerspectiveBack_32f_C1R_Ctx(in, size, 4 * SIDE, all, out, 4 * SIDE, all, backward, NPPI_INTER_LINEAR, context));
    });
    report("warp_rgba8", [&] {
        must(nppiWarpPerspectiveBack_8u_C4R_Ctx((Npp8u *)in, size, 4 * SIDE, all, (Npp8u *)out, 4 * SIDE, all, backward, NPPI_INTER_LINEAR, context));
    });
}
