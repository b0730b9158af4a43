# make crowd   100,000 visitors in front of a waiting room, on virtual time: [VISITORS=count] [SEED=n]

.PHONY: crowd
ifeq ($(CHECKED),yes)
crowd: simulator
	@$(SIM_ENV) $(SPEC_LUA) spec/sim/crowd/main.lua $(or $(VISITORS),100000) $(SEED)
else
crowd:
	@$(MAKE) --no-print-directory --silent $@ $(WITH_CHECKS) LUA=lua5.4
endif
