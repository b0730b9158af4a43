# make bench        all that docs/performance.md shows: [ONLY=name,name or all] [ROUNDS=n] [DURATION=seconds] [SCALE=0.1]
#                   [PEERS=no] [BASELINE=folder], another checkout, whose build takes turns with this one
# make bench-docs   puts the results of `make bench` into docs/performance.md
# make bench-smoke  our side only, briefly: checks that the work is done correctly, not how fast

ROUNDS ?= 5
DURATION ?= 1
SCALE ?= 1
WARM_UP ?= 30

BENCH = $(abspath $(BUILD))/bench
BENCH_PACKAGES = redis-server lua5.4 luajit2 lua-socket lua-cjson lua-system lua-filesystem lua-cqueues lua-luv \
  nginx libnginx-mod-http-lua lua-resty-core lua-nginx-redis wrk
BENCH_PEERS = $(BENCH)/java/Client.class $(BENCH)/go-client $(BENCH)/python/installed
BENCH_DRIVER = LUA_PATH='$(CURDIR)/lua/?.lua;$(CURDIR)/lua/?/init.lua;$(CURDIR)/?.lua;;' \
  LUA_CPATH='$(abspath $(BUILD))/lua5.4/?.so;;' REDLATCH_BUILD=$(abspath $(BUILD)) REDLATCH_LUA=lua5.4 \
  lua5.4 spec/bench/main.lua
BENCH_SMOKE = round-trip contended-delayed nginx-lock uncontended hand-off queues hot-item durable event-loops replica \
  takeover renewals waiters orders order-costs stock-pauses rate-limiter once kept-value waiting-room

.PHONY: bench bench-docs bench-smoke bench-ours

bench: bench-ours $(if $(filter no,$(PEERS)),,$(BENCH_PEERS))
	$(call need,valgrind)
	$(if $(BASELINE),@for lua in lua5.4 luajit; do $(MAKE) -s -C '$(BASELINE)' build BUILD=.build LUA=$$lua || exit; done)
	@mkdir -p $(BENCH)/results
	@ONLY='$(ONLY)' ROUNDS='$(ROUNDS)' DURATION='$(DURATION)' SCALE='$(SCALE)' WARM_UP='$(WARM_UP)' PEERS='$(PEERS)' \
	  BASELINE='$(abspath $(BASELINE))' $(BENCH_DRIVER) run $(BENCH)/results

bench-docs:
	@$(BENCH_DRIVER) publish $(BENCH)/results

bench-smoke: bench-ours
	@mkdir -p $(BENCH)/smoke
	@ONLY='$(BENCH_SMOKE)' ROUNDS=1 DURATION=0.2 SCALE=0.02 WARM_UP=1 PEERS=no BASELINE= \
	  $(BENCH_DRIVER) run $(BENCH)/smoke

bench-ours:
	$(call need,$(BENCH_PACKAGES))
	@$(MAKE) --no-print-directory build $(BENCH)/limits $(BENCH)/relay LUA=lua5.4 SANITIZE=
	@$(MAKE) --no-print-directory build LUA=luajit SANITIZE=

$(BENCH)/limits $(BENCH)/relay: $(BENCH)/%: spec/bench/%.c
	mkdir -p $(@D) && $(CC) -std=c11 -O2 $(WARNINGS) -o $@ $< -lhiredis

$(BENCH)/java/lib: spec/bench/peers/java/pom.xml
	rm -rf $@
	mvn -q -B -f $< dependency:copy-dependencies -DoutputDirectory=$@ -DmarkersDirectory=$@

$(BENCH)/java/Client.class: spec/bench/peers/java/Client.java $(BENCH)/java/lib
	javac -cp '$(BENCH)/java/lib/*' -d $(@D) $<

$(BENCH)/go-client: $(wildcard spec/bench/peers/go/*)
	go build -C spec/bench/peers/go -buildvcs=false -o $@ .

$(BENCH)/python/installed: spec/bench/peers/python/requirements.txt
	python3 -m venv $(@D)
	$(@D)/bin/pip install --quiet --disable-pip-version-check -r $<
	touch $@
