# Tests that change what the CUDA runtime says of the card. They link the library's own objects,
# since the runtime inside the finished one is private.

ifneq ($(NVCC),)
$(call objects,tests/cards/*.c): private EXTRA_FLAGS += $(CUDA_HEADERS)
wrapping = $(CUDA_RUNTIME) $(1:%=-Wl,--wrap=%)

$(BUILD)/tests-on-fake-cards: $(call objects,tests/cards/fake_cards.c tests/support/test.c) $(LIBRARY_OBJECTS)
	$(call link,$(call wrapping,cudaSetDevice cudaGetDevice cudaGetDeviceProperties cudaGetDeviceProperties_v2 \
		cudaDeviceGetAttribute cudaFuncGetAttributes))
TEST_PROGRAMS += $(BUILD)/tests-on-fake-cards

# tests/test_start.py runs these two.
WITHOUT_POOLS := $(call wrapping,cudaDeviceGetAttribute cudaMemPoolCreate cudaDeviceGetDefaultMemPool cudaMallocAsync)
$(BUILD)/tests-without-pools: $(call objects,tests/cards/without_pools.c tests/cards/scratch.c tests/gpu/boxes.c \
		tests/gpu/device.c tests/gpu/operators.c tests/unit/detector.c) $(TEST_SUPPORT) $(STB) $(LIBRARY_OBJECTS)
	$(call link,$(WITHOUT_POOLS) $(FAILING_ALLOCATIONS))
$(BUILD)/darknet-turbo-without-pools: $(call objects,tests/cards/without_pools.c plugin/command/*.c) $(MEDIA_OBJECTS) $(LIBRARY_OBJECTS)
	$(call link,$(COMMAND_LIBS) $(WITHOUT_POOLS) -Xlinker -rpath=$(abspath $(dir $(CUDA_RUNTIME))))

test-programs: $(addprefix $(BUILD)/,tests-on-fake-cards tests-without-pools darknet-turbo-without-pools)
endif
