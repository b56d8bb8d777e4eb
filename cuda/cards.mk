# Asks $(NVCC) and the machine which cards to build for. The drop-in sets DARKNET_ARCHS to those
# that its darknet is built for.

LIST_CARDS := $(dir $(lastword $(MAKEFILE_LIST)))list-cards.c
in_order = $(shell printf '%s\n' $1 | sort -nu)

# Debian's toolkit is spread over /usr and has no top folder, so nvcc is asked for each path.
nvcc_setting = $(shell $(NVCC) --dryrun -c -x cu /dev/null 2>&1 | sed -n 's/^.. $1=//p' | tr -d '"')
CUDA_LIBRARY_FOLDERS := $(patsubst -L%,%,$(call nvcc_setting,LIBRARIES)) $(addsuffix /lib,$(call nvcc_setting,TOP))
KNOWN_ARCHS := $(patsubst sm_%,%,$(shell $(NVCC) --list-gpu-code 2>/dev/null))

# Each card that is not a Jetson runs the code of the nearest of these below it.
CARD_ARCHS := $(filter $(KNOWN_ARCHS),50 60 70 75 80 86 89 90 100 120)
JETSON_ARCHS := $(filter $(KNOWN_ARCHS),72 87 101 110)
COMMON_ARCHS := $(CARD_ARCHS) $(if $(filter aarch64,$(shell uname -m)),$(JETSON_ARCHS))
card_archs_that_are = $(shell for arch in $(CARD_ARCHS); do [ $$arch $1 ] && echo $$arch; done)
# A card that is newer than the toolkit gets the nearest code below it. One that is older gets none.
buildable = $(strip $(foreach arch,$1,$(or $(filter $(KNOWN_ARCHS),$(arch)),$(lastword $(call card_archs_that_are,-lt $(arch))))))

# nvidia-smi prints its complaints where it prints its answers.
capabilities = $(subst .,,$(shell { $1; } 2>/dev/null | grep -xE '[0-9]+\.[0-9]'))
BARE_LINES := --format=csv,noheader
LOCAL_ARCHS := $(or $(call capabilities,nvidia-smi --query-gpu=compute_cap $(BARE_LINES)),\
	$(call capabilities,lister=$$(mktemp) && cc $(LIST_CARDS) -ldl -o $$lister && $$lister; rm -f $$lister))

# Both darknets come with a list that has Maxwell and ends before tensor cores. It says nothing of
# the user's card.
CHOSEN_ARCHS := $(if $(filter 50,$(DARKNET_ARCHS)),,$(DARKNET_ARCHS))
ARCHS ?= $(call in_order,$(or $(call buildable,$(LOCAL_ARCHS)),$(call buildable,$(CHOSEN_ARCHS)),$(UNRUN_ARCHS),$(COMMON_ARCHS)))
BUILT_ARCHS := $(call in_order,$(filter-out all common,$(ARCHS)) \
	$(if $(filter all,$(ARCHS)),$(KNOWN_ARCHS)) $(if $(filter common,$(ARCHS)),$(COMMON_ARCHS)))
# A later card compiles PTX at start. So an architecture has PTX unless the next one is built too.
ifndef PTX_ARCHS
PTX_ARCHS := $(foreach arch,$(BUILT_ARCHS),$(if $(filter $(BUILT_ARCHS),$(firstword $(call card_archs_that_are,-gt $(arch)))),,$(arch)))
endif
