# The libraries that read pictures, write JSON and hash files, for the command, Python, the examples and the tests.

# A library that the system lacks comes from the distribution's package, unpacked here without root.
PACKAGES := $(BUILD)/packages
lacks = $(shell echo | $(CC) $(CPPFLAGS) -E -include $1 - >/dev/null 2>&1 || echo $(PACKAGES)/$2)
UNPACKED := $(call lacks,stb/stb_image.h,libstb-dev) $(call lacks,jansson.h,libjansson-dev) \
	$(call lacks,libexif/exif-data.h,libexif-dev) $(call lacks,webp/demux.h,libwebp-dev) \
	$(call lacks,tiffio.h,libtiff-dev) $(call lacks,xxhash.h,libxxhash-dev)
MULTIARCH := $(shell $(CC) -print-multiarch)
PROGRAM_FLAGS := $(foreach package,$(UNPACKED),$(addprefix -isystem$(package)/usr/include,/ /$(MULTIARCH)))
# The system's libraries $2, or else the unpacked ones with those in $3 that they need, linked statically.
packaged_library = $(if $(filter %/lib$1-dev,$(UNPACKED)),-L $(PACKAGES)/lib$1-dev/usr/lib/$(MULTIARCH) \
	$(STATIC) $2 $3 $(DYNAMIC),$2)
STATIC := -Wl,-Bstatic
DYNAMIC := -Wl,-Bdynamic
$(PACKAGES)/%:
	@plugin/media/get-package.sh binary $* $@

PROGRAM_OBJECTS := $(call objects,plugin/media/*.c plugin/command/*.c examples/*.c tests/*/*.c)
$(PROGRAM_OBJECTS): private EXTRA_FLAGS += $(PROGRAM_FLAGS) -Wno-missing-field-initializers
$(PROGRAM_OBJECTS): | $(UNPACKED)
STB := $(call objects,plugin/media/stb.c)
# Its JPEG writer shifts bits out of an int.
$(STB): private EXTRA_FLAGS += $(if $(SANITIZE),-fno-sanitize=shift-base)
link = @echo "link $@"; $(CC) $(CFLAGS) $(LDFLAGS) $^ $1 $(SYSTEM_LIBS) -o $@

UNPACKED_TIFF := $(PACKAGES)/libtiff-dev/usr/lib/$(MULTIARCH)
# From version 1.3 on, libwebp needs libsharpyuv.
TIFF_NEEDS = $(filter-out -lm,$(filter -l%,$(shell grep -s ^Libs.private $(UNPACKED_TIFF)/pkgconfig/libtiff-4.pc))) \
	$(shell ls $(UNPACKED_TIFF)/libsharpyuv.a /usr/lib/$(MULTIARCH)/libsharpyuv.a 2>/dev/null) -lstdc++
MEDIA_OBJECTS := $(call objects,plugin/media/*.c)
MEDIA_LIBS = $(call packaged_library,exif,-lexif) $(call packaged_library,webp,-lwebpdemux -lwebp) \
	$(call packaged_library,tiff,-ltiff,$(TIFF_NEEDS))
