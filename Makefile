# make            the library and the command     make demo      stock darknet beside the plugin
# make test       every test that can run here    make compare   the same, stage by stage
# make install    under PREFIX and DESTDIR        make bench     against PyTorch and OpenCV
# make python     the Python package              make wheel     the same, for other machines
#
# ARCHS="86 89" names the cards to build for, as do common and all. NVCC= builds without CUDA.

BUILD ?= build
# One spelling, whoever calls, or make would take the same file for two.
override BUILD := $(patsubst ^%,%,$(subst ^$(CURDIR)/,,^$(abspath $(BUILD))))
CFLAGS ?= -O3
OBJCOPY ?= objcopy
# SANITIZE=address,undefined or thread, in a BUILD of its own.
SANITIZER_FLAGS := $(if $(SANITIZE),-O2 -g1 -fsanitize=$(SANITIZE) -fno-sanitize-recover=all)
override CFLAGS += $(SANITIZER_FLAGS)
VERSION := $(shell sed -n 's/^\#define DNT_VERSION "\(.*\)"/\1/p' plugin/darknet_turbo.h)
SONAME := libdarknet_turbo.so.$(firstword $(subst ., ,$(VERSION)))
ifeq ($(MAKELEVEL)$(filter -j%,$(MAKEFLAGS)),0)
MAKEFLAGS += -j$(shell nproc)
endif

# Darknet's Makefile, which this one calls, must not inherit CFLAGS and the like.
MAKEOVERRIDES :=
.PHONY: all engine library clean FORCE
.DELETE_ON_ERROR:
.SECONDARY:
all: library $(BUILD)/darknet-turbo

WARNINGS := -Wall -Wextra -Wno-unused-parameter $(if $(WERROR),-Werror)
INCLUDES := -I plugin -I cuda
include cuda/cuda.mk
# Without contraction, resizing gives stock's bits on every processor.
C_FLAGS = -std=gnu11 -D_GNU_SOURCE -fPIC -fvisibility=hidden -ffp-contract=off -pthread \
	$(WARNINGS) -Wshadow $(INCLUDES) $(CUDA_DEFINES) $(CPPFLAGS) $(CFLAGS)
SYSTEM_LIBS := -lm -pthread -ldl -lrt
objects = $(patsubst %,$(BUILD)/objects/%.o,$(wildcard $1))

# Holds the flags, so that changing ARCHS or CFLAGS rebuilds what they affect.
remember = @mkdir -p $(@D); echo '$1' | cmp -s - $@ || echo '$1' >$@
$(BUILD)/c-flags: FORCE
	$(call remember,$(CC) $(C_FLAGS))
$(BUILD)/cuda-flags: FORCE
	$(call remember,$(NVCC) $(CUDA_FLAGS))

$(BUILD)/objects/%.c.o: %.c $(BUILD)/c-flags
	@mkdir -p $(@D); echo "cc $<"
	@$(CC) $(C_FLAGS) $(EXTRA_FLAGS) -MMD -MP -c $< -o $@
$(BUILD)/objects/%.cu.o: %.cu $(BUILD)/cuda-flags
	@mkdir -p $(@D); echo "nvcc $<"
	@$(NVCC) $(CUDA_FLAGS) $(EXTRA_FLAGS) -MMD -MP -c $< -o $@
# These files take most of a build for several cards, so their architectures are compiled side by side.
$(call objects,cuda/conv/mma*.cu): private EXTRA_FLAGS += --threads 0
# The CPU's kernels, once more for each instruction set that is chosen at run time.
INSTRUCTION_SETS := $(if $(filter x86_64-%,$(shell $(CC) -dumpmachine)),avx2 avx512)
FLAGS_FOR_avx2 := -DDNT_AVX2 -mavx2 -mfma
FLAGS_FOR_avx512 := -DDNT_AVX512 -mfma -mavx512f -mavx512vl -mavx512bw -mavx512dq -mprefer-vector-width=512
CPU_KERNELS := $(INSTRUCTION_SETS:%=$(BUILD)/objects/plugin/cpu/fast/kernels.%.o)
$(CPU_KERNELS): $(BUILD)/objects/plugin/cpu/fast/kernels.%.o: plugin/cpu/fast/kernels.c $(BUILD)/c-flags
	@mkdir -p $(@D); echo "cc $< for $*"
	@$(CC) $(C_FLAGS) $(FLAGS_FOR_$*) -MMD -MP -c $< -o $@
-include $(shell find $(BUILD)/objects -name '*.d' 2>/dev/null)

LIBRARY_OBJECTS := $(call objects,$(CUDA_SOURCES) $(patsubst %,plugin/%/*.c,core graph reader passes engine engine/drop_in tune calibrate check cpu/reference cpu/fast)) \
	$(CPU_KERNELS)
engine: $(BUILD)/darknet_turbo.o
	@:
library: engine $(BUILD)/libdarknet_turbo.a $(BUILD)/libdarknet_turbo.so
ifeq ($(NVCC),)
	@echo "No nvcc: built for the CPU alone. Install the CUDA toolkit for the GPU kernels."
endif

# The CUDA runtime goes inside and is made private, so that it cannot clash with a host's own.
$(BUILD)/darknet_turbo.o: $(LIBRARY_OBJECTS)
	@echo "link $@"
	@$(LD) -r --force-group-allocation $^ $(CUDA_RUNTIME) -o $@
	@$(OBJCOPY) --wildcard --keep-global-symbol='dnt_*' $@
$(BUILD)/libdarknet_turbo.a: $(BUILD)/darknet_turbo.o
	@$(AR) rcs $@ $<
$(BUILD)/libdarknet_turbo.so: $(BUILD)/darknet_turbo.o
	@$(CC) -shared -Wl,-soname,$(SONAME) $(LDFLAGS) $< $(SYSTEM_LIBS) -o $(BUILD)/$(SONAME)
	@ln -sf $(SONAME) $@

include plugin/install/install.mk
include plugin/media/media.mk
include plugin/command/command.mk
include plugin/python/python.mk
include examples/examples.mk
include tests/hosts.mk
include tests/tests.mk
include tests/cards/cards.mk

clean:
	rm -rf $(BUILD)
