# make test and make bench.

TEST_SUPPORT := $(call objects,tests/support/*.c)
$(call objects,tests/*/*.c): private EXTRA_FLAGS += -I tests

$(call objects,tests/gpu/guest.c): private EXTRA_FLAGS += $(CUDA_HEADERS)

# With WERROR=1 a kernel then fails the build if it spills registers.
$(call objects,$(patsubst %,cuda/conv/%.cu,mma mma_int8 fp32 stem/stem bottleneck/bottleneck)): private EXTRA_FLAGS += $(if $(NO_SPILLS),-Xptxas -warn-spills)

# In a BUILD of its own, with CUDA 12.4 or later; tests/gpu/stand_in.cu has the rest.
ifneq ($(STAND_IN),)
STAND_IN_WRAPS := cudaGetDeviceProperties cudaGetDeviceProperties_v2 cudaSetDevice cudaFuncSetAttribute \
	cudaMemsetAsync cudaStreamSynchronize cudaEventRecord _ZN3dnt10launch_rawEPKvRKNS_4GridEPPv
$(BUILD)/darknet_turbo.o: private LD += $(STAND_IN_WRAPS:%=--wrap=%)
$(BUILD)/darknet_turbo.o: $(call objects,tests/gpu/stand_in.cu)
endif

FAILING_ALLOCATIONS := -Wl,--wrap=malloc,--wrap=calloc,--wrap=reallocarray,--wrap=aligned_alloc
$(BUILD)/tests: $(call objects,tests/unit/*.c $(if $(NVCC),tests/gpu/*.c)) $(TEST_SUPPORT) $(STB) $(BUILD)/darknet_turbo.o
	$(call link,$(FAILING_ALLOCATIONS))
COUNTED_STOCK := resize_image letterbox_image letterbox_image_into do_nms_sort do_nms_obj diounms_sort
$(BUILD)/with-%/tests: private PROGRAM_FLAGS += $(FAILING_ALLOCATIONS) $(COUNTED_STOCK:%=-Wl,--wrap=dnt_stock_%)
$(BUILD)/with-%/tests: $(wildcard tests/host/*.c) $(TEST_SUPPORT) $(BUILD)/darknet-%/darknet
	$(link_with_host)
$(BUILD)/bench-network: $(call objects,tests/bench/network.c tests/support/memory.c tests/support/generate.c) $(STB) $(BUILD)/darknet_turbo.o
	$(call link,$(FAILING_ALLOCATIONS))
$(BUILD)/bench-weights: $(call objects,tests/bench/weights.c tests/support/generate.c) $(STB) $(BUILD)/darknet_turbo.o
	$(link)
$(BUILD)/fit-costs: $(call objects,tests/bench/fit_costs.cu)
	$(call link,$(CUDA_RUNTIME) -lstdc++)
$(BUILD)/bench-frames: $(call objects,tests/bench/frames.c tests/support/agreement.c) $(STB) $(BUILD)/darknet_turbo.o
	$(link)
$(BUILD)/bench-operators.so: $(call objects,tests/bench/plain.cu) $(BUILD)/darknet_turbo.o
	$(call link,-shared $(CUDA_RUNTIME) -lstdc++)
$(BUILD)/with-%/bench-stock: private PROGRAM_FLAGS += -Wl,--wrap=cuda_pull_array
$(BUILD)/with-%/bench-stock: tests/bench/stock.c $(BUILD)/darknet-%/darknet
	$(link_with_host)

# The image operators with a loop in place of the GPU's threads.
$(BUILD)/image-on-host.so: $(wildcard cuda/image/*.cu*) tests/image/on_host/image/threads.cuh $(call objects,plugin/core/status.c)
	@echo "c++ $@"; $(CXX) -std=c++17 -O1 -fno-strict-aliasing -fPIC -shared $(WARNINGS) -Wno-unknown-pragmas \
		-I tests/image/on_host $(INCLUDES) $(filter %.o,$^) -x c++ $(filter %.cu,$^) -o $@

# For CC=clang SANITIZE=fuzzer-no-link,address,undefined NVCC=; tests/fuzz/run.sh does it.
$(BUILD)/fuzz: $(call objects,tests/fuzz/*.c $(patsubst %,plugin/command/%.c,annotations categories \
		data_file frame job_record labels list paths progress y4m) \
		$(patsubst %,plugin/media/%.c,buffer failure lines names video_tags)) \
		$(LIBRARY_OBJECTS)
	$(call link,-fsanitize=fuzzer $(COMMAND_LIBS))

EXAMPLES := $(addprefix $(BUILD)/,yolov2 yolov3 $(if $(NVCC),rectify))
TEST_PROGRAMS := $(BUILD)/tests $(BUILD)/with-$(HOST)/tests
.PHONY: test test-programs bench need-python
need-python:
	@command -v $(PYTHON) >/dev/null || { echo "This needs the package python3."; false; }
test-programs: all $(TEST_PROGRAMS) $(EXAMPLES) $(BUILD)/image-on-host.so $(BUILD)/darknet-stock/darknet \
	$(BUILD)/with-$(HOST)/compare $(if $(SANITIZE),,$(if $(NANOBIND),python))
# ONLY="reader command_video" runs the tests whose names start so.
test: need-python test-programs
	@DNT_TEST_BUILD=$(BUILD) DNT_TEST_DARKNET='$(call host_folder,$(HOST))' DNT_TEST_ARCHS='$(ARCHS)' \
		$(PYTHON) tests/run.py $(TEST_PROGRAMS) --only $(ONLY)

# PART= picks some of these, or cpu, which needs no GPU. MODEL="a;b" picks networks, and PEER=0 or PEER=eager changes its peer.
PART ?= networks $(if $(MODEL),,cards int8 frames python tiles operators stock images command)
DATA ?= ../shared/data
RUN_BENCH := PYTHONPATH=tests:models $(PYTHON) -m
RUN_WITH_PACKAGE := PYTHONPATH=tests:models:$(abspath $(BUILD))/python:$$PYTHONPATH $(PYTHON) -m
TRAINED := $(wildcard $(DATA)/models/yolov3-nano.cfg $(DATA)/models/yolov3-nano.weights)
bench_networks = $(RUN_BENCH) bench.networks $(BUILD)/bench-network $(IMAGE) $(BUILD)/darknet/cfg $(DATA)/models \
	$(if $(DARKNET),$(NAMED_SOURCE)/cfg) --model '$(MODEL)' --peer $(or $(PEER),1) $(if $(CHART),--chart $(CHART))
bench_cards = $(RUN_BENCH) bench.cards $(BUILD) $(IMAGE) $(BUILD)/darknet/cfg/yolov3.cfg
bench_int8 = $(RUN_BENCH) bench.int8 $(BUILD) $(IMAGE) $(DATA) $(BUILD)/darknet/cfg/yolov3.cfg \
	$(if $(DARKNET),$(NAMED_SOURCE)/cfg/yolov4.cfg)
bench_frames = $(RUN_BENCH) bench.frames $(BUILD) $(BUILD)/with-$(HOST)/compare $(IMAGE) $(DATA)/models \
	$(if $(DARKNET),--reads-yolov4)
bench_python = $(RUN_WITH_PACKAGE) bench.python $(BUILD) $(IMAGE) $(DATA)/models
bench_tiles = $(RUN_WITH_PACKAGE) bench.tiles $(DATA)
bench_operators = $(RUN_BENCH) bench.tensor_operators $(BUILD)/bench-operators.so
bench_stock = $(BUILD)/with-gpu/bench-stock $(if $(TRAINED),$(TRAINED) $(IMAGE)) 2>$(BUILD)/bench-stock.log
bench_images = $(RUN_BENCH) bench.image_operators $(BUILD)/libdarknet_turbo.so
bench_command = $(RUN_BENCH) bench.command $(BUILD) $(IMAGE) $(DATA)/coco64
bench_cpu = PYTHONPATH=$(CURDIR)/tests:$(abspath $(OPENCV4)) $(PYTHON) -m bench.cpu $(BUILD) $(IMAGE) $(DATA)/models
# The last OpenCV that reads darknet's files, with a numpy for it.
OPENCV4 ?= $(BUILD)/opencv4
$(OPENCV4):
	$(PYTHON) -m pip install -q --target $@ opencv-python-headless==4.14.0.94
# The driver compiles these builds' PTX for the card in hand.
$(BUILD)/sm_%/bench-network: FORCE | $(UNPACKED) $(BUILD)/darknet
	+@$(MAKE) -s BUILD=$(@D) PACKAGES=$(PACKAGES) ARCHS=$* STAND_IN=1 $@ $(@D)/darknet-turbo
GPU_PARTS := $(filter-out cpu,$(PART))
BENCH_PROGRAMS := $(if $(filter cards int8,$(PART)),$(BUILD)/sm_75/bench-network $(BUILD)/sm_80/bench-network) \
	$(if $(filter-out cards,$(GPU_PARTS)),all $(if $(filter python tiles,$(PART)),python) \
	$(addprefix $(BUILD)/,bench-network bench-weights bench-frames bench-operators.so with-gpu/bench-stock with-$(HOST)/compare))
bench: need-python $(if $(LOCAL_ARCHS),$(BENCH_PROGRAMS)) \
		$(if $(filter cpu,$(PART)),library $(BUILD)/bench-weights $(BUILD)/darknet $(OPENCV4))
	@test -n '$(LOCAL_ARCHS)' -o -z '$(GPU_PARTS)' || { echo "All benchmarks but PART=cpu need nvcc and an NVIDIA GPU."; false; }
	@$(foreach part,$(PART),$(or $(bench_$(part)),echo "PART=$(part) is unknown"; exit 1) &&) true
