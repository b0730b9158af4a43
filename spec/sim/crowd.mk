# make crowd   100,000 visitors in front of a waiting room, on virtual time: [VISITORS=count] [SEED=n]

.PHONY: crowd
crowd: simulator
	@$(SIM_ENV) $(SPEC_LUA) spec/sim/crowd/main.lua $(or $(VISITORS),100000) $(SEED)
