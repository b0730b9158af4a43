# make test          the specs on Lua 5.4 and in nginx, and on LuaJIT those that can differ there
# make browser       the specs that need Chromium
# make test-matrix   every spec on both Luas, under both sanitizers and on every server
# make pass-NAME     one of the passes below
# make suite         any pass: [LUA=luajit] [SANITIZE=asan|tsan] [REDIS_SERVER=program] [SPECS=files or folders]
#                    [TAGS=a,b] [EXCLUDE_TAGS=a,b] [FILTER=pattern] [JOBS=n] [VIRTUAL=yes] [CHECKED=no]
#
# A spec's tag chooses its pass:
#
#   no tag    lua5.4   and CI runs it again under AddressSanitizer
#   #heavy    heavy    big counts and installs, which `make test` leaves to a step of CI
#   #nginx    nginx    LuaJIT
#   #matrix   none     repeats another spec where no difference is expected, so only `make test-matrix` runs it
#
# The other passes repeat the untagged specs of those folders where another Lua, thread timing or server can make a
# difference. So a new spec file needs no entry here: its folder decides. spec/kinds/every_kind_spec.lua takes each
# primitive through its methods in all of them.

BROWSER_SPECS = $(wildcard spec/examples/*page_spec.lua)
EVERY_KIND = spec/kinds/every_kind_spec.lua
# The binding: arguments, numbers, coroutines, finalizers.
LUA_SPECS = spec/client spec/hold/owner_spec.lua spec/hold/guarded_spec.lua spec/life spec/kinds/arguments_spec.lua \
  spec/kinds/*/arguments_spec.lua spec/kinds/round_numbers_spec.lua spec/released/program_spec.lua $(EVERY_KIND)
LUAJIT_SPECS = $(LUA_SPECS) spec/hosts spec/examples spec/kinds/lock spec/kinds/stock
# The threads: renewal, wake-ups, lookups, reconnecting, fork and exit.
THREAD_SPECS = spec/hold spec/wait spec/life spec/faults spec/hosts spec/kinds/*_spec.lua spec/kinds/red_lock \
  spec/redis/*failover_spec.lua spec/redis/managed_spec.lua spec/redis/tls_spec.lua
# The scripts. Multi and red locks have none, and a crowd runs the same ones as a single caller.
SCRIPT_SPECS = spec/wait/hand_off_spec.lua spec/hold/guarded_spec.lua spec/released/stored_spec.lua spec/released/format_2_spec.lua \
  $(filter-out spec/kinds/multi_lock/% spec/kinds/red_lock/% %/sale_spec.lua %/crowd_spec.lua %/clock_spec.lua, \
    $(wildcard spec/kinds/*_spec.lua spec/kinds/*/*_spec.lua))

MODULE_CFLAGS += $(if $(filter yes,$(CHECKED)),-DRL_CHECKED)

TOOLS = $(abspath .build/tools)
REDIS_OLDEST = REDIS_SERVER=$(TOOLS)/redis-oldest/bin/redis-server
REDIS_7_2    = REDIS_SERVER=$(TOOLS)/redis-7.2/bin/redis-server
REDIS_NEWEST = REDIS_SERVER=$(TOOLS)/redis-newest/bin/redis-server
VALKEY       = REDIS_SERVER=$(TOOLS)/valkey/bin/valkey-server

LIGHT = EXCLUDE_TAGS=nginx,heavy,matrix

PASS_lua5.4 = $(LIGHT) VIRTUAL=yes
PASS_heavy  = TAGS=heavy EXCLUDE_TAGS=nginx,matrix
PASS_asan   = SANITIZE=asan
PASS_nginx  = LUA=luajit TAGS=nginx EXCLUDE_TAGS=matrix
PASS_browser = $(PASS_nginx) SPECS='$(BROWSER_SPECS)'
PASS_luajit = LUA=luajit $(LIGHT) SPECS='$(LUAJIT_SPECS)'
PASS_lua5.1 = LUA=lua5.1 CFLAGS=-O0 SPECS='$(LUA_SPECS)'
PASS_lua5.3 = LUA=lua5.3 CFLAGS=-O0 SPECS='$(LUA_SPECS)'
PASS_tsan   = SANITIZE=tsan SPECS='$(THREAD_SPECS)'
PASS_hiredis-1 = BUILD=$(BUILD)/hiredis-1 HIREDIS_DIR=$(TOOLS)/hiredis CFLAGS=-O0 \
  SPECS='spec/client/client_spec.lua spec/faults/bad_reply_spec.lua'
# The scripts run on the oldest server, and on 7.2.4, which writes some of their whole numbers with an exponent.
# Every server answers the topologies' commands in its own way.
PASS_redis-oldest = $(REDIS_OLDEST) $(LIGHT),contract VIRTUAL=yes SPECS='$(SCRIPT_SPECS) spec/redis'
PASS_redis-7.2    = $(REDIS_7_2) $(LIGHT) VIRTUAL=yes SPECS='$(SCRIPT_SPECS)'
PASS_redis-newest = $(REDIS_NEWEST) $(LIGHT),contract SPECS='$(EVERY_KIND) spec/redis'
PASS_valkey       = $(VALKEY) $(LIGHT),contract SPECS='$(EVERY_KIND) spec/redis'

TEST_PACKAGES += build-essential pkg-config git libhiredis-dev libssl-dev openssl redis-server luarocks \
  lua5.4 liblua5.4-dev lua5.3 liblua5.3-dev lua5.1 liblua5.1-0-dev luajit2 libluajit2-5.1-dev \
  lua-busted lua-socket lua-cjson lua-system lua-filesystem lua-cqueues \
  nginx libnginx-mod-http-lua lua-resty-core wrk
CI_PACKAGES += default-jdk-headless maven patch clang libclang-rt-dev clang-format clang-tidy lua-check

SPECS ?= spec
# Specs mostly wait. CI runs two passes at a time.
JOBS ?= $(if $(CI),8,12)
SEPARATE_SPECS = spec/interop/% spec/chaos/% spec/bench/% spec/fuzz/% spec/openresty/%
# The simulator is written for Lua 5.4, and has one thread.
SEPARATE_SPECS += $(if $(filter lua5.4 lua5.4-asan,$(notdir $(OUT))),,spec/sim/%)
CHOSEN_FILES = $(filter-out $(filter-out $(SPECS),$(BROWSER_SPECS)) $(if $(filter spec,$(SPECS)),$(SEPARATE_SPECS)), \
  $(sort $(shell find $(SPECS) -name '*_spec.lua')))

# The longest files start first, so that none is left running alone at the end.
LONG_SPECS = %/nginx_memory_spec.lua %/nginx_reload_spec.lua %/install_spec.lua %/targets_spec.lua spec/hosts/% \
  %/shop_spec.lua %/cost_spec.lua %/contract_spec.lua %/watchdog_spec.lua %/red_lock_spec.lua %/liveness_spec.lua \
  %/read_lease_spec.lua %/scale_spec.lua %/tls_spec.lua spec/faults/%
in_order = $(if $(1),$(filter $(firstword $(1)),$(2)) \
  $(call in_order,$(wordlist 2,$(words $(1)),$(1)),$(filter-out $(firstword $(1)),$(2))),$(2))
SPEC_FILES = $(call in_order,$(LONG_SPECS),$(CHOSEN_FILES))

# nginx runs LuaJIT whatever the pass, and big counts gain nothing from a second one, so each belongs to one pass.
# TSan cannot follow a forked child that starts threads again. Plain Lua 5.1 can neither yield across pcall nor load
# a library globally.
SKIPPED_BY_lua5.4 = nginx
SKIPPED_BY_luajit = heavy
SKIPPED_BY_lua5.4-tsan = nginx,heavy,rethreads
SKIPPED_BY_lua5.1 = nginx,heavy,beyond51
SKIPPED_BY_others = nginx,heavy
OPTIONAL_TAG = matrix
EXCLUDE_TAGS ?= $(if $(TAGS),,$(or $(SKIPPED_BY_$(notdir $(OUT))),$(SKIPPED_BY_others))$(OPTIONAL_TAG:%=,%))

SPEC_LUA = $(if $(SANITIZE),$(abspath $(OUT)/lua),$(LUA))
SPEC_ENV = $(LUA_ENV) REDLATCH_BUILD=$(abspath $(BUILD)) REDLATCH_LUA=$(SPEC_LUA)
SPEC_RUNNER = lua5.4 spec/support/runner.lua
STAND_INS = $(BUILD)/slow_resolver.so $(BUILD)/other_hiredis.so $(BUILD)/skewed_clock.so
SPEC_CC = @mkdir -p $(@D) && $(CC) -std=c11 -D_GNU_SOURCE -g -O1 $(WARNINGS) -I$(LUA_INCDIR) -o $@ $<

TALLY ?= $(OUT)/tally

# $(call passes,NAMES) runs every one of them, and adds up their results.
passes = @rm -f $(1:%=$(BUILD)/%.tally); for name in $(1); do $(MAKE) --no-print-directory pass-$$name; done; \
  echo "== all passes"; $(SPEC_RUNNER) total $(1:%=$(BUILD)/%.tally)

MATRIX = $(addprefix whole-,lua5.4 luajit asan tsan redis-oldest redis-7.2 redis-newest valkey) lua5.1 lua5.3 hiredis-1
WHOLE  = OPTIONAL_TAG=
PASS_whole-lua5.4       = $(WHOLE)
PASS_whole-luajit       = $(WHOLE) LUA=luajit
PASS_whole-asan         = $(WHOLE) SANITIZE=asan
PASS_whole-tsan         = $(WHOLE) SANITIZE=tsan
PASS_whole-redis-oldest = $(WHOLE) $(REDIS_OLDEST)
PASS_whole-redis-7.2    = $(WHOLE) $(REDIS_7_2)
PASS_whole-redis-newest = $(WHOLE) $(REDIS_NEWEST)
PASS_whole-valkey       = $(WHOLE) $(VALKEY)

.PHONY: test browser test-matrix test-packages ci-packages suite suite-ready
test-packages:
	$(call need,$(TEST_PACKAGES))

# Everything that a step of .ci/run would install by itself.
ci-packages:
	$(call need,$(sort $(TEST_PACKAGES) $(BUILD_PACKAGES) $(BENCH_PACKAGES) $(BROWSER_PACKAGES) $(CI_PACKAGES)))

test: test-packages
	@$(MAKE) --no-print-directory -j2 ready-lua5.4 ready-nginx
	$(call passes,lua5.4 luajit nginx)

browser: test-packages
	$(call need,$(BROWSER_PACKAGES))
	@$(MAKE) --no-print-directory pass-browser

test-matrix: test-packages
	@.ci/tools
	$(call passes,$(MATRIX))

pass-%: FORCE
	@$(if $(filter undefined,$(origin PASS_$*)),$(error there is no pass $*))
	@$(MAKE) --no-print-directory suite $(PASS_$*) TALLY=$(BUILD)/$*.tally

# What a pass needs, without its specs.
ready-%: FORCE
	@$(MAKE) --no-print-directory suite-ready $(PASS_$*)

suite-ready: build $(OUT)/embedder.so $(STAND_INS) $(if $(SANITIZE),$(OUT)/lua)

suite: export SPEC_FILTER = $(value FILTER)
suite: suite-ready
	@ls -d $(SPECS) >/dev/null
	@echo "== $(notdir $(OUT))"
	@$(SPEC_ENV) $(SPEC_RUNNER) run $(TALLY) $(JOBS) "$$(command -v busted)" $(if $(TAGS),--tags=$(TAGS)) \
	  $(if $(EXCLUDE_TAGS),--exclude-tags=$(EXCLUDE_TAGS)) $${SPEC_FILTER:+"--filter=$$SPEC_FILTER"} $(SPEC_FILES)

$(OUT)/lua: spec/support/interpreter.c
	$(SPEC_CC) $(SANITIZE_FLAGS) $$(pkg-config --libs $(LUA))

# Its signal handler outlives the Lua state, so it is never unloaded.
$(OUT)/embedder.so: spec/support/embedder.c
	$(SPEC_CC) $(SANITIZE_FLAGS) -shared -fPIC -pthread -Wl,-z,nodelete

$(STAND_INS): $(BUILD)/%.so: spec/support/%.c
	$(SPEC_CC) -shared -fPIC -ldl
