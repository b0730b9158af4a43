# Builds and installs the module. The targets for specs, the benchmark and the examples are in the included files.

LUA      ?= lua5.4
RUN_LUA  ?= $(LUA)
# The builds that specs run have the module's assertions, and a folder of their own.
export CHECKED ?= $(if $(filter test% suite% pass-% ready-% browser simulat% mutant% crowd chaos% nginx-asan openresty,$(MAKECMDGOALS)),yes,no)
BUILD    ?= .build$(if $(filter yes,$(CHECKED)),/checked)
# One spelling of the folder, since another would count as a changed setting and build everything again.
override BUILD := $(patsubst $(CURDIR)/%,%,$(BUILD))
CSRC     ?= csrc
SANITIZE ?=
PORTABLE ?=
SYSTEM   := $(shell uname -s)
OUT       = $(BUILD)/$(LUA)$(if $(SANITIZE),-$(SANITIZE))
LUA_ENV   = LUA_PATH='$(CURDIR)/lua/?.lua;$(CURDIR)/lua/?/init.lua;$(CURDIR)/?.lua;;' LUA_CPATH='$(abspath $(OUT))/?.so;;'

# $(call locate,LIBRARY,INCDIR or LIBDIR,FOLDERS,FILE) is the first folder that has the file. LuaRocks passes what it was
# given as ROCK_*, but guesses the rest without looking.
locate = $(firstword $(foreach dir,$(foreach root,$($(1)_DIR),$(3:%=$(root)/%)) $(ROCK_$(1)_$(2)) \
  $(foreach root,$(ROCK_$(1)_DIR),$(3:%=$(root)/%)),$(if $(wildcard $(dir)/$(4)),$(dir))))

LUA_INCDIR     ?= /usr/include/$(if $(filter luajit,$(LUA)),luajit-2.1,$(LUA))
HIREDIS_INCDIR ?= $(call locate,HIREDIS,INCDIR,include,hiredis/hiredis.h)
HIREDIS_LIBDIR ?= $(call locate,HIREDIS,LIBDIR,lib lib64,libhiredis.*)
OPENSSL_INCDIR ?= $(call locate,OPENSSL,INCDIR,include,openssl/ssl.h)
OPENSSL_LIBDIR ?= $(call locate,OPENSSL,LIBDIR,lib lib64,libssl.*)

library_path   = $(foreach dir,$(1),-L$(dir) -Wl,-rpath,$(dir))
OPENSSL_CFLAGS = $(addprefix -I,$(OPENSSL_INCDIR))
OPENSSL_LIBS   = $(call library_path,$(OPENSSL_LIBDIR)) -lssl -lcrypto

has_header = $(shell $(CC) $(2) -include $(1) -E -x c /dev/null >/dev/null 2>&1 && echo yes || echo no)
TLS ?= $(call has_header,openssl/ssl.h,$(OPENSSL_CFLAGS))

CFLAGS  ?= -O2 -g
WARNINGS = -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 $(if $(CI),-Werror)
SANITIZE_FLAGS_asan = -fsanitize=address,undefined -fno-sanitize-recover=undefined -fno-omit-frame-pointer
SANITIZE_FLAGS_tsan = -fsanitize=thread
SANITIZE_FLAGS      = $(SANITIZE_FLAGS_$(SANITIZE))

HIREDIS_CFLAGS = $(addprefix -I,$(HIREDIS_INCDIR))
MODULE_CFLAGS  = -std=c11 -D_GNU_SOURCE $(if $(PORTABLE),-DRL_PORTABLE) -I$(CSRC) -I$(OUT)/scripts -isystem "$(LUA_INCDIR)" \
  $(OPENSSL_CFLAGS) $(HIREDIS_CFLAGS)

# A hidden static copy cannot be captured by another hiredis in the process, such as nchan's in nginx.
HIREDIS_HERE    = $(foreach dir,$(HIREDIS_LIBDIR),$(wildcard $(dir)/libhiredis.*))
HIREDIS_ARCHIVE = $(filter %.a,$(or $(HIREDIS_HERE),$(wildcard $(shell $(CC) -print-file-name=libhiredis.a))))
HIREDIS_SHARED  = $(call library_path,$(HIREDIS_LIBDIR)) -lhiredis
HIREDIS_LIBS   ?= $(or $(HIREDIS_ARCHIVE),$(HIREDIS_SHARED))

SCRIPTS = $(sort $(wildcard $(CSRC)/*/*.lua $(CSRC)/kinds/*/*.lua))
SOURCES = $(filter-out %/tls_openssl.c %/tls_missing.c $(CSRC)/command/%,$(sort $(wildcard $(CSRC)/*/*.c $(CSRC)/kinds/*/*.c)))
OBJECTS = $(SOURCES:$(CSRC)/%.c=$(OUT)/obj/%.o)
MODULE  = $(OUT)/redlatch/core.so
CHILD_MODULE = $(OUT)/redlatch/command/child.so

# $(call need,PACKAGES) is a recipe line that gets the Debian packages that are missing.
need = @sh .ci/need $(1)
LUA_PACKAGES   = $(if $(filter luajit,$(LUA)),luajit2 libluajit2-5.1-dev,$(LUA) lib$(LUA)$(if $(filter lua5.1,$(LUA)),-0)-dev)
BUILD_PACKAGES = gcc libc6-dev libhiredis-dev libssl-dev $(LUA_PACKAGES)

.PHONY: build install rock source-rock clean lint format FORCE
build: $(MODULE) $(CHILD_MODULE)

# Lua's functions come from the program that loads the module. macOS binds each other symbol to its library, and
# elsewhere only the entry point is exported, so that our hiredis stays our own.
LINK_Darwin = -undefined dynamic_lookup
LINK_others = -Wl,--version-script=$(CSRC)/exports.map $(if $(filter Linux,$(SYSTEM)),-ldl)

$(MODULE): $(OBJECTS) $(OUT)/obj/net/tls.o $(CSRC)/exports.map
	@mkdir -p $(@D)
	@echo "link $@"
	@$(CC) -shared $(CFLAGS) $(SANITIZE_FLAGS) $(LDFLAGS) -o $@.$$$$ $(filter %.o,$^) $(HIREDIS_LIBS) \
	  $(if $(filter yes,$(TLS)),$(OPENSSL_LIBS)) -pthread -lm $(or $(LINK_$(SYSTEM)),$(LINK_others)) && mv $@.$$$$ $@

$(CHILD_MODULE): $(patsubst $(CSRC)/%.c,$(OUT)/obj/%.o,$(wildcard $(CSRC)/command/*.c) $(CSRC)/base/clock.c)
	@mkdir -p $(@D)
	@$(CC) -shared $(CFLAGS) $(SANITIZE_FLAGS) $(LDFLAGS) -o $@.$$$$ $^ -pthread $(LINK_$(SYSTEM)) && mv $@.$$$$ $@

COMPILE = @mkdir -p $(@D) && $(CC) $(MODULE_CFLAGS) $(CFLAGS) $(WARNINGS) $(SANITIZE_FLAGS) -fPIC -fvisibility=hidden -MMD -MP -o $@ -c

$(OUT)/obj/%.o: $(CSRC)/%.c $(OUT)/settings | $(OUT)/embedded
	$(COMPILE) $<

$(OUT)/obj/net/tls.o: $(CSRC)/net/tls_openssl.c $(CSRC)/net/tls_missing.c $(OUT)/settings
	$(COMPILE) $(CSRC)/net/tls_$(if $(filter yes,$(TLS)),openssl,missing).c

# A script's header is rewritten only if it has changed, and so rebuilds only what includes it.
$(OUT)/embedded: $(CSRC)/embed.lua $(SCRIPTS) $(wildcard $(CSRC)/*/lib/*.lua $(CSRC)/kinds/*/lib/*.lua)
	@mkdir -p $(sort $(dir $(SCRIPTS:$(CSRC)/%=$(OUT)/scripts/%)))
	@"$(RUN_LUA)" $< $(CSRC) $(OUT)/scripts $(SCRIPTS:$(CSRC)/%=%) && touch $@

$(SCRIPTS:$(CSRC)/%=$(OUT)/scripts/%.h): $(OUT)/embedded ;

# Rewritten only when a setting changes, which rebuilds everything.
$(OUT)/settings: FORCE
	@test $(call has_header,hiredis/hiredis.h,$(HIREDIS_CFLAGS)) = yes || { \
	  echo "redlatch needs hiredis: install libhiredis-dev (Debian, Ubuntu) or hiredis-devel, or set HIREDIS_DIR" >&2; exit 1; }
	@mkdir -p $(@D)
	@settings='$(CC) $(MODULE_CFLAGS) $(CFLAGS) $(WARNINGS) $(HIREDIS_LIBS) $(OPENSSL_LIBS) TLS=$(TLS)'; \
	  echo "$$settings" | cmp -s - $@ || echo "$$settings" >$@

# LuaRocks sets LUADIR, LIBDIR and DOCDIR. The entry point becomes redlatch.lua, which a bare "?.lua" path finds.
install: build
	@echo "hiredis: $(HIREDIS_LIBS)"; echo "OpenSSL: $(if $(filter yes,$(TLS)),$(OPENSSL_LIBS),not found: this build has no TLS)"
	install -d "$${LUADIR:?}" "$${LIBDIR:?}/redlatch/command"
	cp -R lua/redlatch "$$LUADIR" && mv "$$LUADIR/redlatch/init.lua" "$$LUADIR/redlatch.lua"
	install -m 755 $(MODULE) "$$LIBDIR/redlatch"
	install -m 755 $(CHILD_MODULE) "$$LIBDIR/redlatch/command"
	chmod -R a+rX "$$LUADIR/redlatch" "$$LUADIR/redlatch.lua"
	$(if $(DOCDIR),install -d "$$DOCDIR" && cp -R $(wildcard *.md LICENSE docs examples $(NOTICES)) "$$DOCDIR")

ROCKSPEC    = $(wildcard redlatch-*.rockspec)
ROCK        = $(ROCKSPEC:.rockspec=)
REPOSITORY ?= git+file://$(CURDIR)

rock: source-rock $(if $(filter Linux,$(SYSTEM)),binary-rock-5.1 binary-rock-5.4)

# A rockspec that names the repository, and a source rock of what is committed there: [REPOSITORY=git URL] [TAG=tag]
source-rock: export ROCK_URL = $(REPOSITORY)
source-rock: export ROCK_TAG = $(TAG)
source-rock:
	$(call need,luarocks git zip $(firstword $(LUA_PACKAGES)))
	@mkdir -p $(BUILD)/rock
	@cp $(ROCKSPEC) $(BUILD)/rock
	@"$(RUN_LUA)" -e 'print(("\nsource.url = %q"):format(os.getenv("ROCK_URL")))' \
	  $(if $(TAG),-e 'print(("source.tag = %q"):format(os.getenv("ROCK_TAG")))') >>$(BUILD)/rock/$(ROCKSPEC)
	cd $(BUILD)/rock && luarocks pack $(ROCKSPEC)

# A binary rock and a plain archive for one Lua, on Debian. zig brings the old glibc, and the system lends the rest.
# What hiredis wants of a newer glibc would be left without a version, and fail only where the module is loaded.
GLIBC     = 2.28
ZIG       = .build/tools/zig/ziglang/zig
MULTIARCH = $(shell cc -print-multiarch)
BINARY    = $(BUILD)/binary-$*
IN_TREE   = luarocks --lua-version=$* --tree=$(BINARY)/tree
PACKED    = $(BUILD)/rock/lua$*/$(ROCK).linux-$(shell uname -m)

$(ZIG):
	$(call need,gcc libc6-dev $(if $(shell command -v pip),,python3-pip))
	pip install --quiet --target .build/tools/zig ziglang==0.17.0

binary-rock-%: $(ZIG) FORCE
	$(call need,luarocks zip binutils libhiredis-dev libssl-dev lua$* liblua$(*:5.1=5.1-0)-dev)
	@rm -rf $(BINARY)/tree && mkdir -p $(BINARY)/tree/share/doc $(dir $(PACKED))
	@{ grep -v '^ *ROCK_' $(ROCKSPEC); echo 'dependencies, external_dependencies = { "lua == $*" }, nil'; } >$(BINARY)/$(ROCKSPEC)
	@cp /usr/share/doc/libhiredis-dev/copyright $(BINARY)/LICENSE.hiredis
	BUILD=$(BINARY) NOTICES=$(BINARY)/LICENSE.hiredis TLS=yes LDFLAGS='-s -L/usr/lib/$(MULTIARCH)' \
	  HIREDIS_LIBS=/usr/lib/$(MULTIARCH)/libhiredis.a $(IN_TREE) make $(BINARY)/$(ROCKSPEC) CFLAGS=-O2 \
	  CC='$(ZIG) cc -target $(MULTIARCH).$(GLIBC) -idirafter /usr/include/$(MULTIARCH) -idirafter /usr/include'
	@! nm -D --undefined-only $(BINARY)/rock/redlatch/core.so | grep ' U ' | grep -v '@\| lua' || { \
	  echo "this system's hiredis needs those from a glibc after $(GLIBC): build on Debian 12" >&2; exit 1; }
	$(IN_TREE) pack redlatch && mv $(notdir $(PACKED)).rock $(PACKED).rock
	@cd $(BINARY)/tree && mv lib/luarocks/*/redlatch/*/doc share/doc/redlatch && rm -r lib/luarocks
	@sed '1s/lua$$/$(if $(filter 5.1,$*),luajit,lua$*)/' lua/bin/redlatch.lua >$(BINARY)/tree/bin/redlatch
	tar -czf $(PACKED).tar.gz --owner=0 --group=0 --mode=u=rwX,go=rX -C $(BINARY)/tree bin lib share

clean:
	rm -rf $(BUILD)

C_FILES   = $(shell find csrc spec -name '*.[ch]')
LUA_FILES = lua spec examples csrc
CHECK_TYPES = lua-language-server --checklevel=Warning --trust_all_plugins --logpath=$(abspath $(BUILD))/luals

lint: $(OUT)/embedded
	lua5.4 spec/support/layers.lua
	clang-format --dry-run --Werror $(C_FILES)
	stylua --check $(LUA_FILES)
	luacheck --quiet $(LUA_FILES)
	$(CHECK_TYPES) --check=lua --configpath=$(CURDIR)/.luarc.json
	$(CHECK_TYPES) --check=spec/editor | lua5.4 spec/editor/judge.lua
	find csrc spec -name '*.c' | xargs -P 2 -I{} clang-tidy --quiet {} -- $(MODULE_CFLAGS)

format:
	clang-format -i $(C_FILES)
	stylua $(LUA_FILES)

-include $(wildcard $(OUT)/obj/*.d $(OUT)/obj/*/*.d $(OUT)/obj/*/*/*.d)

# An install reads none of these. The specs name files by their full paths, in which make cannot take a space.
ifneq ($(LUA),rock)
-include $(wildcard $(if $(word 2,$(CURDIR)),,spec/*.mk spec/*/*.mk) examples/*.mk)
ifneq ($(word 2,$(CURDIR)),)
.DEFAULT:
	@echo "there is no target $@ here: the specs and the benchmark need a clone with no space in its path" >&2; exit 1
endif
endif
