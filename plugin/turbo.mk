# Drops darknet-turbo into a darknet tree, pjreddie's or AlexeyAB's. There, run
#
#     make -f Makefile -f PATH/plugin/turbo.mk
#
# or make `include PATH/plugin/turbo.mk` the Makefile's last line. To take the plugin out again, run
# `make clean`. ARCHS and NVCC= mean what they do in darknet-turbo's own Makefile.

TURBO_PLUGIN := $(patsubst %/,%,$(dir $(abspath $(lastword $(MAKEFILE_LIST)))))
TURBO_ROOT := $(patsubst %/,%,$(dir $(TURBO_PLUGIN)))
TURBO_BUILD ?= $(TURBO_ROOT)/build
TURBO_ENGINE := $(TURBO_BUILD)/darknet_turbo.o
TURBO_OBJECT := $(OBJDIR)darknet_turbo.o
TURBO_FACTS := $(OBJDIR)darknet_turbo.facts

ifeq ($(wildcard include/darknet.h src/network.c),)
$(error turbo.mk goes after the Makefile of pjreddie's or AlexeyAB's darknet, in that tree)
endif
TURBO_FORK := $(if $(wildcard src/dark_cuda.c),alexeyab,pjreddie)
TURBO_HOST := $(TURBO_PLUGIN)/hosts/$(TURBO_FORK)
TURBO_SOURCES := $(wildcard $(TURBO_PLUGIN)/hosts/common/*.c $(TURBO_HOST)/*.c)
TURBO_HOOKS := $(TURBO_SOURCES:$(TURBO_PLUGIN)/hosts/%.c=$(OBJDIR)turbo/%.o)

# Where the machine has no card, these say what to build for.
DARKNET_ARCHS := $(shell echo '$(ARCH)' | grep -oE '(compute|sm)_[0-9]+' | tr -dc '0-9\n' | sort -nu)

# Debian's darknet names cards that CUDA has since dropped, and calls a function that it has removed.
ifeq ($(GPU),1)
ifeq ($(shell command -v $(firstword $(NVCC))),)
NVCC := /usr/local/cuda/bin/nvcc
endif
include $(TURBO_ROOT)/cuda/cards.mk
ifneq ($(and $(KNOWN_ARCHS),$(filter-out $(KNOWN_ARCHS),$(DARKNET_ARCHS))),)
ARCH := $(foreach arch,$(BUILT_ARCHS),-gencode arch=compute_$(arch),code=[sm_$(arch),compute_$(arch)])
endif
$(OBJDIR)gemm.o: COMMON += -DcudaThreadSynchronize=cudaDeviceSynchronize
# The toolkit's stand-in for the driver lets a machine without one link.
LDFLAGS += $(addprefix -L,$(filter %/stubs,$(CUDA_LIBRARY_FOLDERS)))
endif

# The files that define a hooked function.
TURBO_YIELDING := $(filter $(OBJS),$(patsubst DNT_YIELD_%,$(OBJDIR)%.o,$(shell grep -o 'DNT_YIELD_[a-z][a-z_]*' $(TURBO_HOST)/hooked.h)))
$(TURBO_YIELDING): private COMMON += -include $(TURBO_HOST)/hooked.h -DDNT_YIELD_$(basename $(@F))
$(TURBO_YIELDING): private CFLAGS += -fno-lto
$(TURBO_YIELDING): $(TURBO_HOST)/hooked.h $(TURBO_PLUGIN)/hosts/common/yield.h $(TURBO_FACTS)

# An installed plugin has the engine ready; a checkout builds it, free of darknet's variables.
ifneq ($(if $(TURBO_ENGINE_READY),,$(wildcard $(TURBO_ROOT)/Makefile)),)
MAKEOVERRIDES :=
$(TURBO_ENGINE): turbo-force
	+@env -u CC -u CFLAGS -u LDFLAGS -u NVCC $(MAKE) --no-print-directory -C $(TURBO_ROOT) BUILD=$(TURBO_BUILD) \
		$(foreach name,ARCHS NVCC,$(if $(filter command,$(origin $(name))),$(name)='$($(name))')) DARKNET_ARCHS='$(DARKNET_ARCHS)' engine
endif

# After the host's flags, which lay out its structs, come those that undo its -Ofast.
TURBO_FLAGS = $(COMMON) $(CFLAGS) -I $(TURBO_PLUGIN) -I $(TURBO_HOST) \
	-std=gnu11 -D_GNU_SOURCE -O3 -fno-fast-math -ffp-contract=off -fno-lto $(TURBO_EXTRA_FLAGS)
$(TURBO_HOOKS): $(OBJDIR)turbo/%.o: $(TURBO_PLUGIN)/hosts/%.c $(wildcard $(TURBO_PLUGIN)/hosts/*/*.h) $(TURBO_ENGINE) $(TURBO_FACTS) $(DEPS)
	@mkdir -p $(@D)
	$(CC) -x c $(TURBO_FLAGS) -c $< -o $@
$(TURBO_OBJECT): $(TURBO_HOOKS) $(TURBO_ENGINE)
	$(LD) -r $^ -o $@

# What darknet-turbo's tests need to link against this build. Its arrival also makes stock objects
# from an earlier build out of date.
LDFLAGS += -ldl -lrt $(filter -fsanitize=%,$(TURBO_EXTRA_FLAGS))
$(TURBO_FACTS): turbo-force
	@mkdir -p $(@D); printf '%s\n' "host $(TURBO_FORK)" "flags $(filter -D% -I/% -fopenmp,$(COMMON) $(CFLAGS))" \
		"objects $(filter-out %/darknet.o,$(OBJS))" "libraries $(LDFLAGS) $(if $(filter alexeyab,$(TURBO_FORK)),-lstdc++)" >$@.new
	@cmp -s $@.new $@ || cp $@.new $@; rm $@.new
$(OBJS) $(EXECOBJ): | $(TURBO_FACTS)

OBJS += $(TURBO_OBJECT)
$(ALIB) $(SLIB) $(LIBNAMESO) $(if $(ALIB),,$(EXEC)): $(TURBO_OBJECT)

.PHONY: turbo-force
