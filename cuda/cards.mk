# Asks $(NVCC) and the machine which cards to build for.

CUDA_TOP := $(shell $(NVCC) --dryrun -c -x cu /dev/null 2>&1 | sed -n 's/^.. TOP=//p')
KNOWN_ARCHS := $(patsubst sm_%,%,$(shell $(NVCC) --list-gpu-code))
LOCAL_ARCHS := $(subst .,,$(shell nvidia-smi --query-gpu=compute_cap --format=csv,noheader 2>/dev/null))
ARCHS ?= $(or $(sort $(filter $(KNOWN_ARCHS),$(LOCAL_ARCHS))),75)
WANTED_ARCHS := $(if $(filter all,$(ARCHS)),$(filter $(KNOWN_ARCHS),75 80 86 87 89 90 100 120),$(ARCHS))
BUILT_ARCHS := $(shell printf '%s\n' $(WANTED_ARCHS) | sort -nu)
