# make interop   share locks with real Redisson: [REDISSON_VERSIONS="4.8.0 3.52.0"] [INTEROP_SPECS=files] [LUA=luajit]

REDISSON_VERSIONS ?= 4.8.0 3.52.0
INTEROP_SPECS ?= spec/interop
INTEROP_OUT = $(abspath $(BUILD))/interop

.PHONY: interop interop-packages
interop-packages:
	$(call need,$(TEST_PACKAGES) default-jdk-headless maven)

interop: interop-packages $(REDISSON_VERSIONS:%=$(INTEROP_OUT)/%/Peer.class)
	@rm -f $(INTEROP_OUT)/*/tally $(OUT)/tally
	@for version in $(REDISSON_VERSIONS); do \
	  echo "== Redisson $$version"; \
	  REDISSON_VERSION=$$version $(MAKE) --no-print-directory suite SPECS="$(INTEROP_SPECS)"; \
	  mv $(OUT)/tally $(INTEROP_OUT)/$$version/tally; \
	done; \
	echo "== all versions"; $(SPEC_RUNNER) total $(REDISSON_VERSIONS:%=$(INTEROP_OUT)/%/tally)

$(INTEROP_OUT)/%/Peer.class: spec/interop/peer/Peer.java spec/interop/peer/pom.xml | interop-packages
	mvn -q -B -f spec/interop/peer/pom.xml -Dredisson.version=$* -Dpeer.directory=$(@D) dependency:copy-dependencies
	javac -Xlint:all,-path -Werror -cp '$(@D)/dependency/*' -d $(@D) $<
