// CUB's histograms and sorts. Its scratch memory and outputs exist already.

#include <cub/cub.cuh>

#include "timing.cuh"

// Random bits in the place of floats from 0 to 1, each of which has 24.
__global__ void spread(unsigned *bits, const float *low, const float *high) {
    size_t k = blockIdx.x * size_t(blockDim.x) + threadIdx.x;
    bits[k] = unsigned(low[k] * 65536) | unsigned(high[k] * 65536) << 16;
}

// Much faster at this length than the segmented sorts.
__global__ void sort_rows(const float *in, float *out) {
    float keys[8];
    cub::LoadDirectStriped<128>(threadIdx.x, in + blockIdx.x * 1024, keys);
    cub::BlockRadixSort<float, 128, 8>().SortBlockedToStriped(keys);
    cub::StoreDirectStriped<128>(threadIdx.x, out + blockIdx.x * 1024, keys);
}

int main() {
    float *a = random_floats(N, 1), *b = random_floats(N, 2), *out = random_floats(N, 0);
    unsigned *bits = (unsigned *)random_floats(N, 0), *order = (unsigned *)random_floats(N, 0);
    void *equal = random_floats(N, 0, 0), *scratch = random_floats(3 * size_t(N), 0);
    size_t bytes = 12 * size_t(N);
    spread<<<N / 256, 256>>>(bits, a, b);

    for (auto [name, samples] : {std::pair{"histogram_u8", (void *)bits}, {"histogram_u8_equal", equal}}) {
        report(name, [&, samples = (unsigned char *)samples] {
            must(cub::DeviceHistogram::HistogramEven(scratch, bytes, samples, order, 257, 0, 256, 4 * N));
        });
    }
    report("sort_u32", [&] { must(cub::DeviceRadixSort::SortKeys(scratch, bytes, bits, order, N)); });
    report("argsort_f32", [&] { must(cub::DeviceRadixSort::SortPairs(scratch, bytes, a, out, bits, order, N)); });
    report("sort_rows", [&] { sort_rows<<<N / 1024, 128>>>(a, out); });
}
