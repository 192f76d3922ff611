// The workloads that CUB has a primitive for. Its scratch memory and outputs exist already.

#include <cub/cub.cuh>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/tabulate_output_iterator.h>
#include <thrust/iterator/transform_iterator.h>

#include "timing.cuh"

struct Chain {
    __device__ float operator()(float a, float b, float c, float d) const { return a * b + c * d - 2; }
};

struct Product {
    const float *a, *b;
    __host__ __device__ float operator()(int k) const { return a[k] * b[k]; }
};

struct RowStart {
    __host__ __device__ int operator()(int row) const { return row * SIDE; }
};

struct Summary {
    float least, greatest, sum;
};

struct Lift {
    __host__ __device__ Summary operator()(float x) const { return {x, x, x}; }
};

struct Merge {
    __device__ Summary operator()(Summary a, Summary b) const {
        return {fminf(a.least, b.least), fmaxf(a.greatest, b.greatest), a.sum + b.sum};
    }
};

struct RowOf {
    __host__ __device__ int operator()(int k) const { return k / SIDE; }
};

struct Coordinates {
    long long *rows, *columns;
    __host__ __device__ void operator()(long long slot, int k) const { rows[slot] = k / SIDE, columns[slot] = k % SIDE; }
};

int main() {
    float *a = random_floats(N, 1), *b = random_floats(N, 2), *c = random_floats(N, 3), *d = random_floats(N, 4);
    float *sparse = random_floats(N, 5, 0.1f), *out = random_floats(N, 0);
    size_t bytes = 1 << 26;
    void *scratch = random_floats(bytes / 4, 0);
    thrust::counting_iterator<int> positions(0);

    report("chain", [&] { must(cub::DeviceTransform::Transform(cuda::std::make_tuple(a, b, c, d), out, N, Chain{})); });
    auto products = thrust::make_transform_iterator(positions, Product{a, b});
    report("dot", [&] { must(cub::DeviceReduce::Sum(scratch, bytes, products, out, N)); });
    auto starts = thrust::make_transform_iterator(positions, RowStart{});
    report("sum_axis1", [&] { must(cub::DeviceSegmentedReduce::Sum(scratch, bytes, a, out, SIDE, starts, starts + 1)); });
    report("min_max_sum", [&] {
        must(cub::DeviceReduce::TransformReduce(scratch, bytes, a, (Summary *)out, N, Merge{}, Lift{}, Summary{1, 0, 0}));
    });
    auto rows = thrust::make_transform_iterator(positions, RowOf{});
    report("cumsum_axis1", [&] { must(cub::DeviceScan::InclusiveSumByKey(scratch, bytes, rows, a, out, N)); });
    report("cumsum_flat", [&] { must(cub::DeviceScan::InclusiveSum(scratch, bytes, a, out, N)); });
    auto coordinates = thrust::make_tabulate_output_iterator(Coordinates{(long long *)c, (long long *)d});
    report("nonzero", [&] {
        int count;
        must(cub::DeviceSelect::Flagged(scratch, bytes, positions, sparse, coordinates, (int *)out, N));
        must(cudaMemcpy(&count, out, sizeof count, cudaMemcpyDeviceToHost));
    });
}
