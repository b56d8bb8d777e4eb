# The example programs.

$(BUILD)/yolov2 $(BUILD)/yolov3: $(BUILD)/%: $(BUILD)/objects/examples/%.c.o $(STB) $(BUILD)/darknet_turbo.o
	$(link)

$(call objects,examples/rectify.c): private EXTRA_FLAGS += $(CUDA_HEADERS)
$(BUILD)/rectify: $(call objects,examples/rectify.c) $(STB) $(BUILD)/darknet_turbo.o
	$(call link,$(CUDA_RUNTIME))
