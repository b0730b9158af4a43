# make simulate   runs seeds in the simulator: [SEED=first] [SEEDS=count] [FEATURES=locks,latch] [FAULTS=stall,kill]
#                 [SANITIZE=asan] [TRACE=calls|wire|none] [SHRINK=no] [KEEP=name] [KEEP_GOING=yes] [PROMISE=text] [SECONDS=limit]
#                 [CSRC=folder BUILD=folder], for other sources, with the Lua files that are beside them
# make reach      the same, and names what no seed has met
# make mutants    shows that the simulator catches each broken build in spec/sim/mutants, or [MUTANT=name]

SIM_WRAPPED = rl_spawn pthread_join pthread_atfork dlopen atexit clock_gettime nanosleep getentropy getpid gethostname \
  malloc calloc realloc strdup strndup free socket connect setsockopt getsockopt getpeername send recv read close
SIM_OBJECTS = $(filter-out %/poller_epoll.o %/poller_poll.o,$(OBJECTS)) $(OUT)/obj/net/tls.o \
  $(addprefix $(OUT)/obj/sim/,system.o sockets.o heap.o guest.o)
SIM_FILES = $(OUT)/sim_process.so $(OUT)/sim_driver.so $(OUT)/sim_redis_preload.so
SIM_ENV = $(LUA_ENV) REDLATCH_SIM_PACKAGE=$(dir $(CSRC))lua ASAN_OPTIONS=detect_odr_violation=0:abort_on_error=1 \
  UBSAN_OPTIONS=print_stacktrace=1:abort_on_error=1
SIM_SETTINGS = $(foreach name,SEED SEEDS FEATURES FAULTS TRACE SHRINK KEEP KEEP_GOING PROMISE SECONDS REACH, \
  $(if $(filter command environment,$(origin $(name))),SIM_$(name)="$($(name))"))

# These mostly wait for time to pass, so with VIRTUAL=yes, as in `make test`, they run in the simulator.
VIRTUAL_SPECS = $(patsubst %,spec/%_spec.lua, \
  faults/clock_step faults/cut_off faults/doubt faults/full_memory faults/half_open faults/jobs \
  faults/late_request faults/lost_reply faults/paused faults/rate_limiter faults/short_cut hold/export \
  hold/takeover_requests hold/watchdog kinds/expirable_semaphore/by_id \
  kinds/expirable_semaphore/expirable_semaphore kinds/fair_lock/liveness kinds/lock/lock \
  kinds/periodic_lock/periodic_lock kinds/rwlock/read_lease kinds/rwlock/rwlock kinds/semaphore/semaphore \
  kinds/stock/feed kinds/stock/refunds kinds/stock/rules kinds/stock/server kinds/stock/units \
  kinds/stock/wait_list kinds/waiting_room/waiting_room wait/hand_off wait/waiting)

.PHONY: simulate simulator
simulate: simulator
	@$(SIM_ENV) $(SIM_SETTINGS) $(SPEC_LUA) spec/sim/main.lua

simulator: $(SIM_FILES) $(if $(SANITIZE),$(OUT)/lua)

suite: export VIRTUAL_SPECS := $(if $(filter yes,$(VIRTUAL)),$(VIRTUAL_SPECS))
suite-ready: $(if $(filter spec/sim/%,$(CHOSEN_FILES))$(filter yes,$(VIRTUAL)),$(SIM_FILES))

$(OUT)/obj/sim/%.o: spec/sim/native/%.c $(OUT)/settings
	$(COMPILE) $<

# The module's own objects, linked against the stand-ins for the system.
$(OUT)/sim_process.so: $(SIM_OBJECTS)
	@$(CC) -shared $(CFLAGS) $(SANITIZE_FLAGS) -o $@.$$$$ $^ $(SIM_WRAPPED:%=-Wl,--wrap=%) -Wl,-Bsymbolic -Wl,--exclude-libs,ALL \
	  $(HIREDIS_LIBS) $(if $(filter yes,$(TLS)),$(OPENSSL_LIBS)) -pthread -lm -ldl && mv $@.$$$$ $@

# It needs the module's libraries only to keep them loaded while copies of the module come and go.
$(OUT)/sim_driver.so: $(addprefix spec/sim/native/,driver.c agenda.c agenda.h turn.h)
	$(SPEC_CC) $(word 2,$^) -shared -fPIC -pthread -ldl -Wl,--no-as-needed $(if $(filter yes,$(TLS)),$(OPENSSL_LIBS))

$(OUT)/sim_redis_preload.so: spec/sim/native/redis_preload.c spec/sim/native/turn.h
	$(SPEC_CC) -shared -fPIC -pthread -ldl

# $(call copy_sources,FOLDER) makes a tree that can be changed, and built by itself.
copy_sources = rm -rf $(1) && mkdir -p $(1)/.build && cp -pR Makefile csrc lua $(1) && ln -s $(CURDIR)/spec $(1)/spec

# C is counted by gcov, and the scripts by lines that they write to Redis's log.
.PHONY: reach
reach:
	@$(call copy_sources,$(BUILD)/reach)
	@cd $(BUILD)/reach && lua5.4 spec/sim/instrument.lua $$(find csrc/hold csrc/wait csrc/kinds -name '*.lua')
	@$(MAKE) --no-print-directory -C $(BUILD)/reach simulate CHECKED=yes BUILD=.build CFLAGS='-O0 --coverage' \
	  REACH=$(abspath $(BUILD))/reach $(if $(filter command,$(origin SEEDS)),,SEEDS=500)

# A mutant is a copy of the sources with one safeguard patched out, built from the real objects. The head of its patch
# has the arguments of `make simulate` that must catch it, by a seed that the real sources pass. A patch that no longer
# applies stops the build.
MUTANT ?= $(basename $(notdir $(wildcard spec/sim/mutants/*.patch)))
apply_mutant = patch --quiet --batch --forward --fuzz=1 --no-backup-if-mismatch -p1 -d $(2) <spec/sim/mutants/$(1).patch

.PHONY: mutants
mutants: $(MUTANT:%=mutant-%)
	@echo "$(words $^) passed, 0 failed"

mutant-%: TREE = $(BUILD)/sim-mutants/$*
mutant-%: simulator FORCE
	@$(call copy_sources,$(TREE)) && cp -pR $(OUT) $(TREE)/.build
	@$(call apply_mutant,$*,$(TREE))
	@$(MAKE) --no-print-directory -C $(TREE) simulator BUILD=.build
	@eval "set -- $$(sed -n 's/^Caught by: //p' spec/sim/mutants/$*.patch) TRACE=none"; \
	  $(MAKE) --no-print-directory -C $(TREE) simulate BUILD=.build "$$@" >$(TREE)/output 2>&1; \
	  seed=$$(sed -n 's/^seed \([0-9]*\) .* breaks: .*/\1/p' $(TREE)/output); \
	  test -n "$$seed" || { echo "$* was not caught"; cat $(TREE)/output; exit 1; }; \
	  echo "$*: $$(grep '^seed' $(TREE)/output)"; \
	  $(MAKE) --no-print-directory simulate "$$@" SEED=$$seed SEEDS=1 PROMISE= >$(TREE)/output || { cat $(TREE)/output; exit 1; }
	@rm -rf $(TREE)

# A fixed batch. Before it, other seeds run twice, side by side and once under AddressSanitizer, and must give one trace.
.PHONY: simulate-ci
simulate-ci: REPLAY = $(MAKE) --no-print-directory --silent simulate SEED=1001 SEEDS=60
simulate-ci: simulator
	@$(MAKE) --no-print-directory simulator SANITIZE=asan
	@$(REPLAY) SANITIZE=asan >$(BUILD)/replay-asan & $(REPLAY) >$(BUILD)/replay; wait; cat $(BUILD)/replay $(BUILD)/replay-asan; \
	  last=$$(tail -n 1 $(BUILD)/replay); echo "$$last" | grep -q ' 0 failed' && test "$$last" = "$$(tail -n 1 $(BUILD)/replay-asan)"
	@$(MAKE) --no-print-directory simulate SEED=1 SEEDS=500
