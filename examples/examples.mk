# The command, the example programs, and darknet builds to compare with.

# A library that the system lacks comes from the distribution's package, unpacked here without root.
PACKAGES := $(BUILD)/packages
lacks = $(shell echo | $(CC) $(CPPFLAGS) -E -include $1 - >/dev/null 2>&1 || echo $(PACKAGES)/$2)
UNPACKED := $(call lacks,stb/stb_image.h,libstb-dev) $(call lacks,jansson.h,libjansson-dev) \
	$(call lacks,libexif/exif-data.h,libexif-dev) $(call lacks,webp/demux.h,libwebp-dev) \
	$(call lacks,tiffio.h,libtiff-dev)
MULTIARCH := $(shell $(CC) -print-multiarch)
PROGRAM_FLAGS := -I examples -I tests \
	$(foreach package,$(UNPACKED),$(addprefix -isystem$(package)/usr/include,/ /$(MULTIARCH)))
# The system's libraries $2, or else the unpacked ones with those in $3 that they need, linked statically.
command_library = $(if $(filter %/lib$1-dev,$(UNPACKED)),-L $(PACKAGES)/lib$1-dev/usr/lib/$(MULTIARCH) \
	$(STATIC) $2 $3 $(DYNAMIC),$2)
STATIC := -Wl,-Bstatic
DYNAMIC := -Wl,-Bdynamic
$(PACKAGES)/%:
	@examples/get-package.sh binary $* $@

PROGRAM_OBJECTS := $(call objects,examples/*.c examples/*/*.c tests/*/*.c)
$(PROGRAM_OBJECTS): private EXTRA_FLAGS += $(PROGRAM_FLAGS) -Wno-missing-field-initializers
$(PROGRAM_OBJECTS): | $(UNPACKED)
STB := $(call objects,examples/stb.c)
# Its JPEG writer shifts bits out of an int.
$(STB): private EXTRA_FLAGS += $(if $(SANITIZE),-fno-sanitize=shift-base)
link = @echo "link $@"; $(CC) $(CFLAGS) $(LDFLAGS) $^ $1 $(SYSTEM_LIBS) -o $@

COMMAND_OBJECTS := $(call objects,examples/command/*.c examples/draw.c examples/names.c) $(STB)
UNPACKED_TIFF := $(PACKAGES)/libtiff-dev/usr/lib/$(MULTIARCH)
# From version 1.3 on, libwebp needs libsharpyuv.
TIFF_NEEDS = $(filter-out -lm,$(filter -l%,$(shell grep -s ^Libs.private $(UNPACKED_TIFF)/pkgconfig/libtiff-4.pc))) \
	$(shell ls $(UNPACKED_TIFF)/libsharpyuv.a /usr/lib/$(MULTIARCH)/libsharpyuv.a 2>/dev/null) -lstdc++
COMMAND_LIBS = $(call command_library,jansson,-ljansson) $(call command_library,exif,-lexif) \
	$(call command_library,webp,-lwebpdemux -lwebp) $(call command_library,tiff,-ltiff,$(TIFF_NEEDS))
$(call objects,examples/command/gpu_jpeg.c examples/rectify.c): private EXTRA_FLAGS += $(if $(NVCC),-isystem $(CUDA_TOP)/include)
# The run path is for nvJPEG, which is loaded only when it is wanted.
$(BUILD)/darknet-turbo: $(COMMAND_OBJECTS) $(BUILD)/darknet_turbo.o
	$(call link,$(COMMAND_LIBS) $(if $(NVCC),-Xlinker -rpath=$(abspath $(dir $(CUDA_RUNTIME)))))

$(BUILD)/yolov2 $(BUILD)/yolov3: $(BUILD)/%: $(BUILD)/objects/examples/%.c.o $(STB) $(BUILD)/darknet_turbo.o
	$(link)

$(BUILD)/rectify: $(call objects,examples/rectify.c) $(STB) $(BUILD)/darknet_turbo.o
	$(call link,$(CUDA_RUNTIME))

# Debian's darknet with the plugin dropped in, as a user would do it. Its own warnings go to a log.
$(BUILD)/darknet:
	@examples/get-package.sh source darknet $@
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
host_folder = $(if $(filter named,$1),$(DARKNET),$(BUILD)/darknet-$1)
host_fact = $(shell sed -n 's/^$2 //p' '$(call host_folder,$1)/obj/darknet_turbo.facts')
.PHONY: $(BUILD)/darknet-named/darknet demo compare
$(BUILD)/darknet-named/darknet:
	@test -f '$(DARKNET)/obj/darknet_turbo.facts' || { echo "DARKNET=$(DARKNET) was not built with plugin/turbo.mk"; false; }
# Darknet brings its own stb.
link_with_host = @echo "link $@"; mkdir -p $(@D); $(CC) $(C_FLAGS) $(PROGRAM_FLAGS) -Wno-shadow -Wno-missing-field-initializers \
	-isystem $(call host_folder,$*)/include $(call host_fact,$*,flags) $(filter %.c %.o,$^) \
	$(addprefix $(call host_folder,$*)/,$(call host_fact,$*,objects)) $(call host_fact,$*,libraries) -o $@

$(BUILD)/with-%/compare: examples/compare.c $(call objects,$(addprefix examples/,agreement.c draw.c generate.c names.c)) \
		$(BUILD)/darknet-%/darknet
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
$(error Debian's darknet misreads $(MODEL); name a build of AlexeyAB's with DARKNET=DIR)
endif
$(BUILD)/weights/%.weights:
	@models/download.sh $* $@
demo: $(BUILD)/with-$(HOST)/compare $(word 2,$(DEMO_FILES)) | $(BUILD)/darknet
	@$< $(DEMO_FILES) $(BUILD)/demo.jpg
