suite: $(BUILD)/skewed_clock.so

$(BUILD)/skewed_clock.so: spec/family/skewed_clock.c
	$(SPEC_CC) -shared -fPIC
