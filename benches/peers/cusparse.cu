// cuSPARSE's product of a band matrix and a vector, with the matrix analysed beforehand.

#include <cusparse.h>

#include "timing.cuh"

constexpr int ROWS = N / 16;

__global__ void band(int *splits, int *columns, const float *jitter) {
    int k = blockIdx.x * blockDim.x + threadIdx.x;
    columns[k] = (k / 16 + ROWS - 32 + k % 16 * 4 + int(jitter[k] * 4)) % ROWS;
    if (k <= ROWS) splits[k] = 16 * k;
}

int main() {
    float *values = random_floats(N, 1), one = 1, zero = 0;
    int *splits = (int *)random_floats(ROWS + 1, 0), *columns = (int *)random_floats(N, 0);
    band<<<N / 256, 256>>>(splits, columns, random_floats(N, 2));
    cusparseHandle_t handle;
    cusparseSpMatDescr_t matrix;
    cusparseDnVecDescr_t x, y;
    must(cusparseCreate(&handle));
    must(cusparseCreateCsr(&matrix, ROWS, ROWS, N, splits, columns, values, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I,
                           CUSPARSE_INDEX_BASE_ZERO, CUDA_R_32F));
    must(cusparseCreateDnVec(&x, ROWS, random_floats(ROWS, 3), CUDA_R_32F));
    must(cusparseCreateDnVec(&y, ROWS, random_floats(ROWS, 0), CUDA_R_32F));
    auto call = [&](auto function, auto scratch) {
        must(function(handle, CUSPARSE_OPERATION_NON_TRANSPOSE, &one, matrix, x, &zero, y, CUDA_R_32F,
                      CUSPARSE_SPMV_ALG_DEFAULT, scratch));
    };
    size_t bytes;
    call(cusparseSpMV_bufferSize, &bytes);
    void *scratch = random_floats(bytes / 4 + 1, 0);
    call(cusparseSpMV_preprocess, scratch);
    report("csr_matvec", [&] { call(cusparseSpMV, scratch); });
}
