// The workloads that NPP has a function for. Its warp skips pixels that map outside the source.

#include <cmath>
#include <npp.h>

#include "timing.cuh"

constexpr NppiBorderType EDGE = NPP_BORDER_REPLICATE;

template <class T> T *on_device(const std::vector<T> &values) {
    T *copy;
    must(cudaMalloc(&copy, values.size() * sizeof(T)));
    must(cudaMemcpy(copy, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice));
    return copy;
}

std::vector<float> bell(int taps) {
    std::vector<float> weights(taps);
    float total = 0;
    for (int k = 0; k < taps; k++) total += weights[k] = expf(-18.f * (k - taps / 2) * (k - taps / 2) / (taps * taps));
    for (float &weight : weights) weight /= total;
    return weights;
}

// Its medians have no border, so they read the memory around the image.
void windows(NppStreamContext context, float *in, float *out) {
    Npp8u *bytes = (Npp8u *)in, *results = (Npp8u *)out;
    NppiSize size{SIDE, SIDE};
    NppiPoint corner{0, 0};
    float *cross = on_device<float>({0, .25, 0, .25, 0, .25, 0, .25, 0}), *wide = on_device(bell(19));
    report("jacobi", [&] { must(nppiFilterBorder_32f_C1R_Ctx(in, 4 * SIDE, size, corner, out, 4 * SIDE, size, cross, {3, 3}, {1, 1}, EDGE, context)); });
    report("sobel_f32", [&] {
        must(nppiGradientVectorSobelBorder_32f_C1R_Ctx(in, 4 * SIDE, size, corner, nullptr, 0, nullptr, 0, out, 4 * SIDE, nullptr, 0, size, NPP_MASK_SIZE_3_X_3, nppiNormL2, EDGE, context));
    });
    report("gauss5_f32", [&] { must(nppiFilterGaussBorder_32f_C1R_Ctx(in, 4 * SIDE, size, corner, out, 4 * SIDE, size, NPP_MASK_SIZE_5_X_5, EDGE, context)); });
    report("gauss5_u8", [&] { must(nppiFilterGaussBorder_8u_C1R_Ctx(bytes, SIDE, size, corner, results, SIDE, size, NPP_MASK_SIZE_5_X_5, EDGE, context)); });
    // Two passes are several times as fast as its Gaussian of this size.
    report("gauss19_f32", [&] {
        must(nppiFilterRowBorder_32f_C1R_Ctx(in, 4 * SIDE, size, corner, out + N, 4 * SIDE, size, wide, 19, 9, EDGE, context));
        must(nppiFilterColumnBorder_32f_C1R_Ctx(out + N, 4 * SIDE, size, corner, out, 4 * SIDE, size, wide, 19, 9, EDGE, context));
    });
    report("gauss19_u8", [&] {
        must(nppiFilterRowBorder32f_8u_C1R_Ctx(bytes, SIDE, size, corner, results + N, SIDE, size, wide, 19, 9, EDGE, context));
        must(nppiFilterColumnBorder32f_8u_C1R_Ctx(results + N, SIDE, size, corner, results, SIDE, size, wide, 19, 9, EDGE, context));
    });
    report("box15_f32", [&] { must(nppiFilterBoxBorder_32f_C1R_Ctx(in, 4 * SIDE, size, corner, out, 4 * SIDE, size, {15, 15}, {7, 7}, EDGE, context)); });
    report("erode3_u8", [&] { must(nppiErode3x3Border_8u_C1R_Ctx(bytes, SIDE, size, corner, results, SIDE, size, EDGE, context)); });
    for (int side : {3, 5}) {
        report(side == 3 ? "median3_u8" : "median5_u8", [&] {
            must(nppiFilterMedian_8u_C1R_Ctx(bytes + 16 * SIDE, SIDE, results, SIDE, size, {side, side}, {side / 2, side / 2}, results + 4 * size_t(N), context));
        });
    }
    report("demosaic_u8", [&] {
        must(nppiCFAToRGB_8u_C1C3R_Ctx(bytes, SIDE, size, {0, 0, SIDE, SIDE}, results, 3 * SIDE, NPPI_BAYER_RGGB, NPPI_INTER_UNDEFINED, context));
    });
    report("resize_area_rgb8", [&] {
        must(nppiResize_8u_C3R_Ctx(bytes, 3 * 7680, {7680, 4320}, {0, 0, 7680, 4320}, results, 3 * 640, {640, 360}, {0, 0, 640, 360}, NPPI_INTER_SUPER, context));
    });
}

// The steps of the example, with the lens's maps made beforehand.
void camera(NppStreamContext context, Npp8u *raw, Npp8u *room) {
    constexpr int W = 3840, H = 2160;
    std::vector<float> columns(W * H), rows(W * H);
    for (int k = 0; k < W * H; k++) {
        float x = k % W - 1919.5f, y = k / W - 1079.5f, scale = 1 - 0.2f * (x * x + y * y) / (W * W);
        columns[k] = 1919.5f + x * scale, rows[k] = 1079.5f + y * scale;
    }
    float *x = on_device(columns), *y = on_device(rows), *sharpen = on_device<float>({-.125, -.125, -.125, -.125, 2, -.125, -.125, -.125, -.125});
    Npp8u *a = room, *b = room + 3 * W * H, *gains = on_device(std::vector<Npp8u>(W * H, 96));
    NppiSize size{W, H};
    NppiRect all{0, 0, W, H};
    report("camera", [&] {
        must(nppiMul_8u_C1RSfs_Ctx(raw, W, gains, W, b, W, size, 6, context));
        must(nppiCFAToRGB_8u_C1C3R_Ctx(b, W, size, all, a, 3 * W, NPPI_BAYER_RGGB, NPPI_INTER_UNDEFINED, context));
        must(nppiFilterBilateralGaussBorder_8u_C3R_Ctx(a, 3 * W, size, {0, 0}, b, 3 * W, size, 2, 1, 900, 4, EDGE, context));
        must(nppiRemap_8u_C3R_Ctx(b, size, 3 * W, all, x, 4 * W, y, 4 * W, a, 3 * W, size, NPPI_INTER_LINEAR, context));
        must(nppiFilterBorder32f_8u_C3R_Ctx(a, 3 * W, size, {0, 0}, b, 3 * W, size, sharpen, {3, 3}, {1, 1}, EDGE, context));
        must(nppiResize_8u_C3R_Ctx(b, 3 * W, size, all, a, W, {W / 3, H / 3}, {0, 0, W / 3, H / 3}, NPPI_INTER_SUPER, context));
    });
}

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
    windows(context, in, out);
    camera(context, (Npp8u *)in, (Npp8u *)out);
}
