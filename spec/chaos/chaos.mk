# make chaos         seeded runs under faults: [MODE=standalone,sentinel,cluster] [SEED=1] [SEEDS=3] [DURATION=15]
#                    [PROFILE=leases|takeover|failover] [ACTIONS=lock,stock] [JOBS=4]
#                    [LUA=luajit] [SANITIZE=asan|tsan]
# make chaos-short   short runs, the table of failovers, and proof that the checker catches broken builds

MODES_leases   = standalone,sentinel,cluster
MODES_takeover = $(MODES_leases)
MODES_failover = sentinel,cluster

PROFILE  ?= leases
MODE     ?= $(MODES_$(PROFILE))
SEED     ?= 1
SEEDS    ?= 3
DURATION ?= 15

# The simulator catches all of spec/sim/mutants. These show that the checker here can fail too.
MUTANTS = $(addprefix $(BUILD)/mutants/,no_ownership_check takeover_at_once any_server)

.PHONY: chaos chaos-short chaos-modules $(MUTANTS)
chaos: chaos-modules
	@$(SPEC_ENV) lua5.4 spec/chaos/campaign.lua '$(MODE)' '$(SEED)' '$(SEEDS)' '$(DURATION)' '$(JOBS)' '$(PROFILE)' \
	  '$(ACTIONS)'

chaos-short: chaos-modules $(MUTANTS)
	@$(MAKE) --no-print-directory suite SPECS=spec/chaos JOBS=4

# nginx takes part whatever LUA is.
chaos-modules: build $(if $(SANITIZE),$(OUT)/lua)
	$(call need,$(TEST_PACKAGES) patch)
	@$(MAKE) --no-print-directory build LUA=luajit SANITIZE=

# A mutant is built for LuaJIT, which suits nginx too, and starts from the real build's objects.
$(MUTANTS): $(BUILD)/mutants/%: chaos-modules
	@rm -rf $@ && mkdir -p $@/.build && cp -pR Makefile csrc $@ && cp -pR $(BUILD)/luajit $@/.build
	@$(call apply_mutant,$*,$@)
	@$(MAKE) --no-print-directory -C $@ build BUILD=.build LUA=luajit SANITIZE= 2>$@/errors || { cat $@/errors; exit 1; }
