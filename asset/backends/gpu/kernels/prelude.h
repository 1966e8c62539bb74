// What differs between CUDA and OpenCL. Everything after this file is common to both.

#ifdef __OPENCL_VERSION__

#if DOUBLE
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
#define KERNEL __kernel void
#define DEVICE static inline __attribute__((always_inline))
#define INPUT(type) __global const type *restrict
#define OUTPUT(type) __global type *restrict
#define COUNTER __global uint *
#define CONSTANT __constant
#define ALIGNED(bytes) __attribute__((aligned(bytes)))
#define THREAD ((int)get_global_id(0))
#define BLOCK ((int)get_group_id(0))
#define BLOCK_SIZE ((int)get_local_size(0))
#define THREAD_IN_BLOCK ((int)get_local_id(0))
#define SHARED __local
#define SCRATCH(type) __global type *
#define BARRIER barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#define float_bits as_int
#define count_bits popcount
#define leading_zeros clz
#define word_part(word, index, bits) ((word) >> (index) * (bits) & ((1u << (bits)) - 1))
#define OPAQUE(pointer)
typedef long int64;
typedef ulong uint64;

#else

#define KERNEL extern "C" __global__ void
#define DEVICE static __device__ __forceinline__
#define INPUT(type) const type *__restrict__
#define OUTPUT(type) type *__restrict__
#define COUNTER uint *
#define CONSTANT static __device__ const
#define ALIGNED(bytes) __align__(bytes)
#define THREAD ((int)(blockIdx.x * blockDim.x + threadIdx.x))
#define BLOCK ((int)blockIdx.x)
#define BLOCK_SIZE ((int)blockDim.x)
#define THREAD_IN_BLOCK ((int)threadIdx.x)
#define SHARED __shared__
// Memory through which the threads of a block pass values, so it must not be `restrict`.
#define SCRATCH(type) type *
#define BARRIER __syncthreads()
#define float_bits __float_as_int
#define count_bits __popcll
#define leading_zeros __clz
#define atomic_add atomicAdd
#define atomic_max atomicMax
#define word_part(word, index, bits) \
    __byte_perm(word, 0, (bits) == 8 ? 0x4440 + (index) : 0x4410 + 0x22 * (index))
// Keeps a pointer in registers; the compiler would rather rebuild it for every load.
#define OPAQUE(pointer) asm("" : "+l"(pointer))
typedef unsigned char uchar;
typedef unsigned short ushort;
typedef unsigned int uint;
typedef long long int64;
typedef unsigned long long uint64;

#endif

#define UNROLL _Pragma("unroll")
#define ROLLED _Pragma("unroll 1")

#if DOUBLE
typedef double real;
#else
typedef float real;
#endif
