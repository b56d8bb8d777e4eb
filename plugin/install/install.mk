# make install, make uninstall and make dist.

PREFIX ?= /usr/local
.PHONY: install uninstall dist

# The drop-in's hooks are compiled inside each darknet tree, so their sources are installed, in the
# checkout's layout.
DROP_IN_FILES := plugin/turbo.mk plugin/turbo.cmake cuda/cards.mk cuda/list-cards.c \
	plugin/engine/drop_in.h $(wildcard plugin/*.h plugin/hosts/*/*)
TO := $(DESTDIR)$(PREFIX)
fill_in = install -d '$(TO)/$1' && sed $(foreach name,PREFIX VERSION SONAME SYSTEM_LIBS,-e 's|@$(name)@|$(subst &,\&,$($(name)))|') \
	plugin/install/$2.in >'$(TO)/$1/$2'

install: all
	install -D -t '$(TO)/bin' $(BUILD)/darknet-turbo
	install -D -m 644 -t '$(TO)/include' plugin/*.h
	install -D -m 644 -t '$(TO)/lib' $(BUILD)/libdarknet_turbo.a $(BUILD)/$(SONAME)
	ln -sf $(SONAME) '$(TO)/lib/libdarknet_turbo.so'
	install -D -m 644 -t '$(TO)/lib/darknet-turbo/build' $(BUILD)/darknet_turbo.o
	@for file in $(DROP_IN_FILES); do install -D -m 644 $$file '$(TO)'/lib/darknet-turbo/$$file || exit; done
	@$(call fill_in,lib/pkgconfig,darknet-turbo.pc)
	@$(call fill_in,lib/cmake/darknet-turbo,darknet-turbo-config.cmake)
	@$(call fill_in,lib/cmake/darknet-turbo,darknet-turbo-config-version.cmake)

uninstall:
	rm -f $(foreach file,bin/darknet-turbo $(patsubst plugin/%,include/%,$(wildcard plugin/*.h)) \
		lib/libdarknet_turbo.a lib/libdarknet_turbo.so lib/$(SONAME) lib/pkgconfig/darknet-turbo.pc,'$(TO)/$(file)')
	rm -rf '$(TO)/lib/darknet-turbo' '$(TO)/lib/cmake/darknet-turbo'

# Of the latest commit.
dist:
	@mkdir -p $(BUILD)
	git archive --prefix=darknet-turbo-$(VERSION)/ -o $(BUILD)/darknet-turbo-$(VERSION).tar.gz HEAD
