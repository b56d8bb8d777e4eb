# Finds nvcc and turns ARCHS into its flags.

ifeq ($(origin NVCC),undefined)
NVCC := $(firstword $(shell command -v nvcc) $(wildcard /usr/local/cuda/bin/nvcc))
endif

# Whether make was given goals, and all are among $1.
only_goals = $(if $(filter-out $1,$(or $(MAKECMDGOALS),all)),,yes)

ifneq ($(if $(call only_goals,clean dist uninstall),,$(NVCC)),)
CUDA_RELEASE := $(shell $(NVCC) --version 2>/dev/null | sed -n 's/.* release \([0-9.]*\),.*/\1/p')
cuda_is_at_least = $(shell printf '%s\n' $1 '$(CUDA_RELEASE)' | sort -VC && echo yes)
ifeq ($(call cuda_is_at_least,11.4),)
$(error $(NVCC) $(if $(CUDA_RELEASE),is CUDA $(CUDA_RELEASE),does not run), and darknet-turbo needs CUDA 11.4 or later. \
	Name another with NVCC=PATH, or build for the CPU alone with NVCC=)
endif

# Without a card these goals run no kernel. They keep the architectures of the last build, or take one.
ifneq ($(call only_goals,test test-programs demo compare $(BUILD)/tests% $(BUILD)/with-%),)
UNRUN_ARCHS := $(or $(shell grep -sF '$(NVCC) ' $(BUILD)/cuda-flags | grep -o 'code=sm_[0-9]*' | tr -dc '0-9\n'),75)
endif
include cuda/cards.mk
ifneq ($(filter-out $(KNOWN_ARCHS),$(BUILT_ARCHS)),)
$(error CUDA $(CUDA_RELEASE) cannot build for $(filter-out $(KNOWN_ARCHS),$(BUILT_ARCHS)). ARCHS takes all, common, or some of $(call in_order,$(KNOWN_ARCHS)))
endif
ifneq ($(words $(LOCAL_ARCHS)),$(words $(call buildable,$(LOCAL_ARCHS))))
$(warning CUDA $(CUDA_RELEASE) has dropped a card of this machine, which will get no kernels. Name an older toolkit with NVCC=PATH)
endif

CUDA_RUNTIME := $(firstword $(wildcard $(CUDA_LIBRARY_FOLDERS:%=%/libcudart_static.a)) $(shell $(CC) -print-file-name=libcudart_static.a))
CUDA_HEADERS := $(patsubst -I%,-isystem %,$(call nvcc_setting,INCLUDES))

# wgmma needs sm_90a, which came with CUDA 12. No later card can use that code, so the PTX is plain.
WITH_HOPPER := $(and $(filter 90,$(BUILT_ARCHS)),$(call cuda_is_at_least,12.0))
CUDA_ARCH_FLAGS := $(foreach arch,$(if $(WITH_HOPPER),$(patsubst 90,90a,$(BUILT_ARCHS)),$(BUILT_ARCHS)),-gencode=arch=compute_$(arch),code=sm_$(arch)) \
	$(foreach arch,$(PTX_ARCHS),-gencode=arch=compute_$(arch),code=compute_$(arch))
CUDA_DEFINES := -DDNT_WITH_CUDA $(if $(WITH_HOPPER),-DDNT_WITH_HOPPER)
CUDA_SOURCES := $(filter-out $(if $(WITH_HOPPER),,cuda/conv/hopper/%),$(wildcard cuda/*/*.cu cuda/*/*/*.cu cuda/*/*.c))

# CUDA 11 gives these warnings falsely, around if constexpr and braced arguments.
FALSE_WARNINGS := $(if $(call cuda_is_at_least,12.0),,implicit_return_from_non_void_function set_but_not_used declared_but_not_referenced)

# No exceptions or guarded statics: the object must link into C programs without libstdc++.
CUDA_FLAGS := -std=c++17 -O3 $(INCLUDES) $(CUDA_DEFINES) $(CUDA_ARCH_FLAGS) -Wno-deprecated-gpu-targets \
	$(if $(WERROR),-Werror=all-warnings)$(FALSE_WARNINGS:%= -Xcudafe=--diag_suppress=%) $(NVCCFLAGS) \
	$(addprefix -Xcompiler=,-fPIC -fvisibility=hidden -fno-exceptions -fno-threadsafe-statics -fno-gnu-unique $(WARNINGS))
endif
