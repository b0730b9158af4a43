# make demo         the same sale five ways, then a holder that is killed
# make cut-off      a holder that loses its network stops before the next one starts
# make takeover     a holder is killed, and the next one does not wait for its lease
# make nginx-sale   the sale in nginx
# make shop         a shop with a page, a crowd from wrk and an audit
#
# Each starts private servers and stops them again. PAUSE=1 makes the last two wait for Enter, to leave time to browse.

EXAMPLE_PACKAGES = $(BUILD_PACKAGES) redis-server procps lua-socket lua-cjson lua-system lua-filesystem
NGINX_EXAMPLE_PACKAGES = $(EXAMPLE_PACKAGES) luajit2 libluajit2-5.1-dev nginx libnginx-mod-http-lua lua-resty-core
TEST_PACKAGES += procps libnginx-mod-nchan lua-dbi-sqlite3
BROWSER_PACKAGES = chromium chromium-driver

RUN_EXAMPLE = $(MAKE) --no-print-directory run-example

.PHONY: demo cut-off takeover nginx-sale shop run-example
demo:
	$(call need,$(EXAMPLE_PACKAGES))
	@$(RUN_EXAMPLE) EXAMPLE=demo

cut-off:
	$(call need,$(EXAMPLE_PACKAGES) luajit2)
	@$(RUN_EXAMPLE) EXAMPLE=cut_off

takeover:
	$(call need,$(EXAMPLE_PACKAGES))
	@$(RUN_EXAMPLE) EXAMPLE=takeover

nginx-sale:
	$(call need,$(NGINX_EXAMPLE_PACKAGES))
	@$(RUN_EXAMPLE) EXAMPLE=nginx_sale LUA=luajit

shop:
	$(call need,$(NGINX_EXAMPLE_PACKAGES) wrk)
	@$(RUN_EXAMPLE) EXAMPLE=shop LUA=luajit

run-example: build
	@$(LUA_ENV) REDLATCH_BUILD='$(abspath $(BUILD))' REDLATCH_LUA=$(LUA) $(LUA) examples/run/$(EXAMPLE).lua
