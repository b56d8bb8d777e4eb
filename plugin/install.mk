# make install and make dist.

PREFIX ?= /usr/local
.PHONY: install dist

# The drop-in's hooks are compiled inside each darknet tree, so their sources are installed, in the
# checkout's layout.
DROP_IN_FILES := plugin/turbo.mk plugin/turbo.cmake cuda/cards.mk \
	plugin/engine/drop_in.h $(wildcard plugin/*.h plugin/hosts/*/*)
TO := $(DESTDIR)$(PREFIX)

install: all
	install -D -t '$(TO)/bin' $(BUILD)/darknet-turbo
	install -D -m 644 -t '$(TO)/include' plugin/*.h
	install -D -m 644 -t '$(TO)/lib' $(BUILD)/libdarknet_turbo.a $(BUILD)/$(SONAME)
	ln -sf $(SONAME) '$(TO)/lib/libdarknet_turbo.so'
	install -D -m 644 -t '$(TO)/lib/darknet-turbo/build' $(BUILD)/darknet_turbo.o
	@for file in $(DROP_IN_FILES); do install -D -m 644 $$file '$(TO)'/lib/darknet-turbo/$$file || exit; done
	@install -d '$(TO)/lib/pkgconfig'; printf '%s\n' 'prefix=$(PREFIX)' \
		'turbo_mk=$${prefix}/lib/darknet-turbo/plugin/turbo.mk' '' 'Name: darknet-turbo' \
		'Description: Runs darknet models on tensor cores' 'Version: $(VERSION)' \
		'Cflags: -I$${prefix}/include' 'Libs: -L$${prefix}/lib -ldarknet_turbo' \
		'Libs.private: $(SYSTEM_LIBS)' >'$(TO)/lib/pkgconfig/darknet-turbo.pc'

# Of the latest commit.
dist:
	@mkdir -p $(BUILD)
	git archive --prefix=darknet-turbo-$(VERSION)/ -o $(BUILD)/darknet-turbo-$(VERSION).tar.gz HEAD
