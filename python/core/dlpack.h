// The parts of the DLPack 1 ABI that this module reads. Debian's header predates version 1.
#pragma once

#include <stdint.h>

enum {
    DL_CPU = 1,
    DL_CUDA = 2,
    DL_CUDA_HOST = 3,
    DL_ROCM = 10,
    DL_ROCM_HOST = 11,
    DL_CUDA_MANAGED = 13
};

enum {
    DL_INT = 0,
    DL_UINT = 1,
    DL_FLOAT = 2,
    DL_BFLOAT = 4,
    DL_BOOL = 6,
    DL_E4M3FN = 10,
    DL_E4M3FNUZ = 11,
    DL_E5M2 = 12,
    DL_E5M2FNUZ = 13,
    DL_E8M0FNU = 14,
    DL_E2M1FN = 17,
};

enum { DL_READ_ONLY = 1, DL_COPIED = 2 };

// A capsule named "dltensor" points to one of these, with its owner's fields after it.
typedef struct {
    void *data;
    int32_t device_type, device_id;
    int32_t rank;
    uint8_t code, bits;
    uint16_t lanes;
    int64_t *shape, *strides;
    uint64_t byte_offset;
} dl_tensor;

// In a capsule named "dltensor_versioned".
typedef struct {
    uint32_t major, minor;
    void *owner, *deleter;
    uint64_t flags;
    dl_tensor tensor;
} dl_versioned;

// In an array class's __dlpack_c_exchange_api__, a capsule named "dlpack_exchange_api".
typedef struct {
    uint32_t major, minor;
    void *previous;
    void *allocate, *export_owned, *import_owned;
    int (*export_borrowed)(void *array, dl_tensor *out); // may be null
    void *current_stream;
} dl_exchange;
