# Darknet builds to compare with, make compare and make demo.

# Debian's darknet with the plugin dropped in, as a user would do it. Its own warnings go to a log.
$(BUILD)/darknet:
	@plugin/media/get-package.sh source darknet $@
$(BUILD)/darknet-%/Makefile: | $(BUILD)/darknet
	@mkdir -p $(@D); cd $(@D) && ln -sf ../darknet/src ../darknet/include ../darknet/examples . && cp ../darknet/Makefile .
build_darknet = +@echo "make $(@D)"; mkdir -p $(@D)/obj; $(MAKE) -C $(@D) $1 >$(@D)/log 2>&1 || { tail -n 20 $(@D)/log; false; }
DROP_IN = -f Makefile -f $(CURDIR)/plugin/turbo.mk TURBO_BUILD=$(abspath $(BUILD)) TURBO_ENGINE_READY=1 \
	TURBO_EXTRA_FLAGS='$(WARNINGS) $(SANITIZER_FLAGS)'
$(BUILD)/darknet-cpu/darknet: $(BUILD)/darknet-cpu/Makefile $(BUILD)/darknet_turbo.o FORCE
	$(call build_darknet,$(DROP_IN) GPU=0)
$(BUILD)/darknet-gpu/darknet: $(BUILD)/darknet-gpu/Makefile $(BUILD)/darknet_turbo.o FORCE
	$(call build_darknet,$(DROP_IN) GPU=1 ARCHS='$(ARCHS)')
$(BUILD)/darknet-stock/darknet: $(BUILD)/darknet-stock/Makefile
	$(call build_darknet,)

# Programs for one darknet build go in $(BUILD)/with-NAME: cpu, gpu, or named for DARKNET=DIR.
HOST := $(if $(DARKNET),named,$(if $(LOCAL_ARCHS),gpu,cpu))
# DIR is the tree, or the folder in which hank-ai's CMake built it. Its usual one is found from the tree.
NAMED_FOLDER := $(if $(wildcard $(DARKNET)/build/obj/darknet_turbo.facts),$(DARKNET)/build,$(DARKNET))
host_folder = $(if $(filter named,$1),$(NAMED_FOLDER),$(BUILD)/darknet-$1)
host_fact = $(shell sed -n 's/^$2 //p' '$(call host_folder,$1)/obj/darknet_turbo.facts' 2>/dev/null)
NAMED_FORK := $(if $(DARKNET),$(call host_fact,named,host))
NAMED_SOURCE := $(if $(DARKNET),$(or $(call host_fact,named,source),$(DARKNET)))
.PHONY: $(BUILD)/darknet-named/darknet demo compare
$(BUILD)/darknet-named/darknet:
	@test -n '$(NAMED_FORK)' || { echo "DARKNET=$(DARKNET) was not built with plugin/turbo.mk or, for hank-ai's, turbo.cmake"; false; }
dialect_flags = -I plugin/hosts/$1 $(if $(filter alexeyab,$1),-DDNT_ALEXEYAB) $(if $(filter hank,$1),-DDNT_HANK)
host_flags = -I tests -Wno-shadow -Wno-missing-field-initializers -isystem $(call host_folder,$1)/include \
	$(call host_fact,$1,flags) $(call dialect_flags,$(call host_fact,$1,host))
host_objects = $(foreach object,$(call host_fact,$1,objects),$(if $(filter /%,$(object)),,$(call host_folder,$1)/)$(object))
# Darknet brings its own stb, but for hank-ai's.
link_with_host = @echo "link $@"; mkdir -p $(@D); $(CC) $(C_FLAGS) $(PROGRAM_FLAGS) $(call host_flags,$*) $(filter %.c %.o,$^) \
	$(call host_objects,$*) $(call host_fact,$*,libraries) -o $@

ifeq ($(NAMED_FORK),hank)
$(BUILD)/with-named/calls.o: tests/host/hank/calls.cpp $(BUILD)/darknet-named/darknet
	@echo "c++ $<"; mkdir -p $(@D); $(CXX) -std=gnu++17 -O1 -fPIC $(WARNINGS) $(INCLUDES) $(call host_flags,named) -c $< -o $@
$(BUILD)/with-named/compare $(BUILD)/with-named/tests: $(BUILD)/with-named/calls.o $(STB)
$(BUILD)/with-named/tests: $(wildcard tests/host/hank/*.c)
endif

$(BUILD)/with-%/compare: tests/compare/compare.c $(call objects,tests/support/agreement.c tests/support/generate.c \
		plugin/command/progress.c $(patsubst %,plugin/media/%.c,buffer draw failure lines names video_tags)) $(BUILD)/darknet-%/darknet
	$(link_with_host)

CFG ?= $(BUILD)/darknet/cfg/yolov3.cfg
IMAGE ?= $(BUILD)/darknet/data/dog.jpg
compare: $(BUILD)/with-$(HOST)/compare | $(BUILD)/darknet
	@$< '$(CFG)' '$(or $(WEIGHTS),-)' '$(IMAGE)'

MODEL ?=
DEMO_MODEL := $(or $(MODEL),shapes-v3)
ifneq ($(filter shapes-%,$(DEMO_MODEL)),)
DEMO_FILES := $(addprefix models/,$(DEMO_MODEL).cfg $(DEMO_MODEL).weights shapes.jpg shapes.names)
else
DEMO_FILES := $(addprefix $(BUILD)/,$(if $(filter yolov4-%,$(MODEL)),weights,darknet/cfg)/$(MODEL).cfg weights/$(MODEL).weights darknet/data/dog.jpg darknet/data/coco.names)
endif
ifneq ($(and $(filter demo,$(MAKECMDGOALS)),$(filter yolov4-%,$(MODEL)),$(if $(DARKNET),,none)),)
$(error Debian's darknet misreads $(MODEL); name a build of AlexeyAB's or hank-ai's with DARKNET=DIR)
endif
$(BUILD)/weights/%.weights:
	@models/download.sh $* $@
demo: $(BUILD)/with-$(HOST)/compare $(word 2,$(DEMO_FILES)) | $(BUILD)/darknet
	@$< $(DEMO_FILES) $(BUILD)/demo.jpg
