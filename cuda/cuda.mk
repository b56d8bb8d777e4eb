# Finds nvcc and turns ARCHS into its flags.

ifeq ($(origin NVCC),undefined)
NVCC := $(firstword $(shell command -v nvcc) $(wildcard /usr/local/cuda/bin/nvcc))
endif

ifneq ($(NVCC),)
include cuda/cards.mk
CUDA_RUNTIME := $(firstword $(wildcard $(CUDA_TOP)/lib64/libcudart_static.a \
	$(CUDA_TOP)/lib/libcudart_static.a) $(shell $(CC) -print-file-name=libcudart_static.a))

# wgmma needs sm_90a. PTX of the newest architecture lets later cards compile the kernels at start.
CUDA_ARCH_FLAGS := $(foreach arch,$(BUILT_ARCHS:90=90a),-gencode=arch=compute_$(arch),code=sm_$(arch)) \
	$(foreach arch,$(filter-out 90,$(lastword $(BUILT_ARCHS))),-gencode=arch=compute_$(arch),code=compute_$(arch))
CUDA_DEFINES := -DDNT_WITH_CUDA $(if $(filter 90,$(BUILT_ARCHS)),-DDNT_WITH_HOPPER)
CUDA_SOURCES := cuda/*/*.cu cuda/*/*.c
CUDA_HEADERS := -isystem $(CUDA_TOP)/include

# No exceptions or guarded statics: the object must link into C programs without libstdc++.
CUDA_FLAGS := -std=c++17 -O3 $(INCLUDES) $(CUDA_DEFINES) $(CUDA_ARCH_FLAGS) -Wno-deprecated-gpu-targets \
	$(if $(WERROR),-Werror=all-warnings) $(NVCCFLAGS) \
	$(addprefix -Xcompiler=,-fPIC -fvisibility=hidden -fno-exceptions -fno-threadsafe-statics -fno-gnu-unique $(WARNINGS))
endif
