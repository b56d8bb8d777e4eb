# The command.

COMMAND_LIBS = $(call packaged_library,jansson,-ljansson) $(call packaged_library,xxhash,-lxxhash) $(MEDIA_LIBS)
$(call objects,plugin/command/gpu_jpeg.c): private EXTRA_FLAGS += $(CUDA_HEADERS)
# The run path is for nvJPEG, which is loaded only when it is wanted.
$(BUILD)/darknet-turbo: $(call objects,plugin/command/*.c) $(MEDIA_OBJECTS) $(BUILD)/darknet_turbo.o
	$(call link,$(COMMAND_LIBS) $(if $(NVCC),$(CUDA_RUNTIME) -Xlinker -rpath=$(abspath $(dir $(CUDA_RUNTIME)))))
