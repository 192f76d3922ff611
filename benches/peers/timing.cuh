// What the toolkit's peers share: random data, and printing a job's median time.

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <vector>

constexpr int SIDE = 8192, N = SIDE * SIDE;

// Both CUDA's and NPP's codes are 0 for success.
inline void must(int status) {
    if (status != 0) {
        fprintf(stderr, "a call failed with status %d\n", status);
        exit(1);
    }
}

// Floats from 0 to 1, of which about `density` are not zero.
__global__ void fill(float *values, size_t len, unsigned seed, float density) {
    size_t k = blockIdx.x * size_t(blockDim.x) + threadIdx.x;
    unsigned long long x = (k + (size_t(seed) << 40)) * 0x9e3779b97f4a7c15ull;
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9ull;
    float value = ((x ^ x >> 27) * 0x94d049bb133111ebull >> 40) / 16777216.f;
    if (k < len) values[k] = value < density ? value : 0;
}

inline float *random_floats(size_t len, unsigned seed, float density = 1) {
    float *values;
    must(cudaMalloc(&values, len * sizeof(float)));
    fill<<<(len + 255) / 256, 256>>>(values, len, seed, density);
    return values;
}

template <class Job> void report(const char *name, Job job) {
    cudaEvent_t start, end;
    must(cudaEventCreate(&start));
    must(cudaEventCreate(&end));
    std::vector<float> milliseconds(15);
    for (float &batch : milliseconds) {
        job();
        must(cudaEventRecord(start));
        for (int run = 0; run < 5; run++) job();
        must(cudaEventRecord(end));
        must(cudaEventSynchronize(end));
        must(cudaEventElapsedTime(&batch, start, end));
    }
    std::sort(milliseconds.begin(), milliseconds.end());
    printf("%s %g\n", name, milliseconds[7] / 5e3);
}
