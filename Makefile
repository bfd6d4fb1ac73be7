# `make help` lists the targets.

VERSION  := 0.1.0
SERVICES := gateway token-broker user-verifier report-api job-worker
PROGRAMS := $(SERVICES) tenantgate

# FLAVOR=asan builds into a folder of its own, so that neither build undoes the other.
FLAVOR ?= release
OUT    := $(if $(filter release,$(FLAVOR)),build,build/$(FLAVOR))

MAKEFLAGS += --no-print-directory --no-builtin-rules $(if $(filter 0,$(MAKELEVEL)),-j$(shell nproc))
export PATH := $(CURDIR)/build/node/bin:$(PATH)

PACKAGES := libcjson libcurl openssl hiredis libpq yaml-0.1 libutf8proc libpcre2-8
# Debian 12's hiredis has no TLS.
REDIS_TLS := $(shell pkg-config --exists hiredis_ssl 2>/dev/null && echo hiredis_ssl)
PACKAGES += $(REDIS_TLS)
WARNINGS := -Wall -Wextra -Wpedantic -Werror -Wconversion -Wshadow -Wformat=2 -Wvla -Wundef \
            -Wstrict-prototypes -Wmissing-prototypes -Wwrite-strings -Wimplicit-fallthrough \
            -Wno-overlength-strings
SOURCE_FLAGS := -std=c11 -D_GNU_SOURCE -DTENANTGATE_VERSION=\"$(VERSION)\" -I. $(WARNINGS) \
    $(if $(REDIS_TLS),-DHAVE_REDIS_TLS) \
    $(patsubst -I%,-isystem %,$(shell pkg-config --cflags-only-I $(PACKAGES) 2>/dev/null))
# civetweb has no pkg-config file on Debian 12, and cjose's needs a package that we do not.
LIBS = -lcivetweb -lcjose $(shell pkg-config --libs $(PACKAGES)) -lm -pthread

# civetweb's workers have 76 KB of stack, hence the limit on frames.
release_FLAGS := -O2 -g -fno-plt -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=3 -Wframe-larger-than=8192
asan_FLAGS    := -O1 -g -fno-omit-frame-pointer -fsanitize=address,undefined \
                 -fno-sanitize-recover=all
tsan_FLAGS    := -O1 -g -fno-omit-frame-pointer -fsanitize=thread
# Threads share the counters.
coverage_FLAGS := -O0 --coverage -fprofile-update=atomic
# Stack depth varies with the stack's address, so as feedback it would make runs differ.
fuzz_FLAGS    := $(asan_FLAGS) -gline-tables-only -fsanitize=fuzzer-no-link \
                 -fno-sanitize-coverage=stack-depth
BUILD_FLAGS   := $($(FLAVOR)_FLAGS) -fPIE -fstack-protector-strong -fstack-clash-protection \
                 $(if $(filter x86_64,$(shell uname -m)),-fcf-protection,-mbranch-protection=standard)
LINK_FLAGS    := -pie -Wl,-z,relro,-z,now,-z,noexecstack,--as-needed

files   = $(sort $(shell find $(1) -type f -name '$(2)' 2>/dev/null))
objects = $(patsubst %.c,$(OUT)/obj/%.o,$(call files,$(1),*.c))
folder  = $(if $(filter tenantgate,$(1)),cli,services/$(1))

# Files that are compiled into a program, so that it runs anywhere. See common/base/asset.h.
CONFIG_SCHEMA        := common/config/tenantgate.schema.json
gateway_ASSETS       := $(CONFIG_SCHEMA) $(call files,services/gateway,*openapi.yaml)
token-broker_ASSETS  := $(CONFIG_SCHEMA)
user-verifier_ASSETS := $(CONFIG_SCHEMA) $(call files,services/user-verifier/pages,*)
report-api_ASSETS    := $(call files,services/report-api,*openapi.yaml)
tenantgate_ASSETS    := $(CONFIG_SCHEMA) $(call files,services,*.sql) $(call files,cli/templates,*)
fuzz_ASSETS          := $(CONFIG_SCHEMA) $(report-api_ASSETS)
unit_ASSETS          := $(sort $(user-verifier_ASSETS) $(call files,tests/unit/assets,*))

.PHONY: all install dist images push demo test test-unit test-e2e test-compose test-cluster \
        test-faults soak \
        conformance coverage bench bench-reports bench-scan bench-tools lint format clean help libraries tidy
.PHONY: fuzz fuzz-brief fuzzers
.SECONDARY:
.SECONDEXPANSION:
.DELETE_ON_ERROR:

all: $(PROGRAMS:%=$(OUT)/bin/%) ## build optimized, hardened binaries into build/bin

PREFIX ?= /usr/local
install: all ## install the programs under PREFIX; DESTDIR is honored
	@install -D -s -t '$(DESTDIR)$(PREFIX)/bin' $(PROGRAMS:%=$(OUT)/bin/%)
	@install -D -m 644 -t '$(DESTDIR)$(PREFIX)/share/tenantgate' LICENSE $(CONFIG_SCHEMA) \
	    $(report-api_ASSETS)

# The programs use the system's libraries, so the archive is named for the system.
DIST = tenantgate-$(VERSION)-$(shell . /etc/os-release && echo "$$ID$$VERSION_ID")-$(shell uname -m)
dist: all ## pack the same into build/dist/tenantgate-<version>-<system>.tar.gz
	@rm -rf build/dist/$(DIST)
	@$(MAKE) install DESTDIR= PREFIX=build/dist/$(DIST)
	@tar -C build/dist --sort=name --owner=0 --group=0 -czf build/dist/$(DIST).tar.gz $(DIST)
	@rm -r build/dist/$(DIST)
	@echo build/dist/$(DIST).tar.gz

REGISTRY ?= localhost
TAG      ?= dev
IMAGES   := $(SERVICES) cli demo
images: ## build REGISTRY/tenantgate-<name>:TAG with docker; PLATFORM=linux/amd64 builds for another
	@for name in $(IMAGES); do \
	    docker build --file docker/Dockerfile --target $$name $(PLATFORM:%=--platform %) \
	        --build-arg VERSION=$(VERSION) --build-arg REVISION=$$(git rev-parse HEAD) \
	        --tag $(REGISTRY)/tenantgate-$$name:$(TAG) . || exit; \
	done

push: images ## and push them
	@for name in $(IMAGES); do docker push $(REGISTRY)/tenantgate-$$name:$(TAG) || exit; done

demo: ## install what is missing, start everything and play the demo story
	@scripts/setup demo
	@$(MAKE) all
	@deploy/local/demo

test: ## install what is missing and run every test under ASan and UBSan
	@scripts/setup test
	@$(MAKE) test-unit
	@$(MAKE) test-e2e

test-unit: ## run the unit tests; CK_RUN_SUITE=name picks one suite
	@$(MAKE) FLAVOR=asan all build/asan/bin/unit
	@$(MAKE) build/bin/unit-stack
	@tests/unit/run
	@env -u CK_RUN_SUITE tests/unit/run build/bin/unit-stack

E2E ?= *
test-e2e: ## run the end-to-end tests; E2E=name picks tests/e2e/name.test.js
	@$(MAKE) FLAVOR=asan all
	@node tests/e2e/run.js tests/e2e/$(E2E).test.js

.PHONY: test-torture test-races
test-torture: ## fail each allocation and library call of the main flows; TORTURE=short samples them
	@scripts/setup demo
	@$(MAKE) FLAVOR=asan $(PROGRAMS:%=build/asan/torture/%)
	@node --test --test-reporter=spec $(if $(FLOW),--test-name-pattern='$(FLOW)') \
	    tests/torture/torture.test.js

test-races: ## run the end-to-end tests under ThreadSanitizer; E2E=name picks a file
	@scripts/setup test
	@$(MAKE) FLAVOR=tsan all
	@tests/races/run tests/e2e/$(E2E).test.js

conformance: ## install what is missing and run MCP's conformance suite through the gateway
	@scripts/setup conformance
	@$(MAKE) all
	@node tests/conformance/run.js

coverage: ## install what is missing, run the tests with gcov's counters, and report what never ran
	@scripts/setup coverage
	@$(MAKE) FLAVOR=coverage all build/coverage/bin/unit
	@tests/coverage/run

FAULTS_FLAGS = $(if $(SHORT),--short) $(SEED:%=--seed=%) $(if $(ONLY),--only='$(ONLY)')
test-faults: ## inject faults under load; SHORT=1 picks a few, by SEED=n; ONLY=pattern picks by name
	@scripts/setup test
	@$(MAKE) all
	@node tests/faults/run.js $(FAULTS_FLAGS)

soak: ## look for growth in memory, descriptors and rows over MINUTES=10 of load
	@scripts/setup test
	@$(MAKE) all
	@node tests/faults/soak.js $(MINUTES:%=--minutes=%)

test-compose: ## test compose.yaml; it builds the images that are missing
	@scripts/setup node
	@REGISTRY=$(REGISTRY) TAG=$(TAG) node --test --test-reporter=spec tests/compose/*.test.js

test-cluster: ## test the chart in the current kubectl context, which must have the images
	@scripts/setup node
	@REGISTRY=$(REGISTRY) TAG=$(TAG) \
	    node --test --test-concurrency=1 --test-reporter=spec tests/cluster/*.test.js

FUZZ ?= $(basename $(notdir $(wildcard tests/fuzz/*.c)))
fuzz fuzz-brief: fuzzers
fuzz: ## run each fuzz target for 5 minutes, or FUZZ_SECONDS; FUZZ=name picks targets
	@tests/fuzz/run $(FUZZ)

fuzz-brief: ## run each fuzz target on the same 2,000 inputs
	@tests/fuzz/run --brief $(FUZZ)

fuzzers:
	@scripts/setup fuzz
	@$(MAKE) -s FLAVOR=fuzz CC=clang $(FUZZ:%=build/fuzz/bin/fuzz-%)

bench: ## measure the gateway beside the official SDK and nginx; BENCH=part picks parts
	@scripts/setup test
	@$(MAKE) all build/bin/bench-floor
	@node tests/bench/gateway/run.js $(BENCH)

bench-reports: ## measure the job queue and a large report, each beside a peer; needs 6 GB of disk
	@scripts/setup test
	@$(MAKE) all
	@node tests/bench/jobs.js
	@node tests/bench/report.js

bench-scan: ## measure how often `lock` flags real definitions; it installs MCP servers from npm
	@scripts/setup node
	@$(MAKE) all
	@node tests/bench/scan.js

bench-tools: ## measure `lock` and tool search on GitHub's API
	@scripts/setup test
	@$(MAKE) all
	@node tests/bench/lock.js
	@node tests/bench/search.js

lint: ## install what is missing and run the linters and type checks
	@scripts/setup lint
	@scripts/lint
	@$(MAKE) all tidy

format: ## format the C sources
	@clang-format -i $(call files,common services cli tests,*.[ch])

clean: ## remove what was compiled; the demo's data stays
	rm -rf build/bin build/obj build/asan build/tsan build/fuzz build/coverage build/tidy build/e2e build/dist

help: ## list the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "  %-13s %s\n", $$1, $$2 }' Makefile

libraries:
	@pkg-config --exists $(PACKAGES) 2>/dev/null || \
	    { echo "Some libraries are missing. Run: scripts/setup build" >&2; exit 1; }

define link
	@mkdir -p $(@D)
	@echo "  LINK  $@"
	@$(CC) $(BUILD_FLAGS) $(LINK_FLAGS) $(LDFLAGS) -o $@ $^ $(LIBS) $(1)
endef

$(PROGRAMS:%=$(OUT)/bin/%): $(OUT)/bin/%: $$(call objects,$$(call folder,$$*)) \
                            $(OUT)/obj/assets/%.o $(OUT)/obj/common.a
	$(link)

ifeq ($(FLAVOR),tsan)
$(PROGRAMS:%=$(OUT)/bin/%): $(call objects,tests/races)
$(call objects,tests/races): CPPFLAGS += -DRACE_REPORTS='"$(CURDIR)/$(OUT)/reports"'
endif

# The same objects, with each function that tests/torture has a __wrap_ for sent there.
$(PROGRAMS:%=$(OUT)/torture/%): $(OUT)/torture/%: $(call objects,tests/torture) \
        $$(call objects,$$(call folder,$$*)) $(OUT)/obj/assets/%.o $(OUT)/obj/common.a
	$(call link,$$(nm -j $(call objects,tests/torture) | sed -n 's/^__wrap_/-Xlinker --wrap=/p'))

$(OUT)/bin/unit: $(call objects,tests/unit) $(OUT)/obj/assets/unit.o $(OUT)/obj/parts.a \
                 $(OUT)/obj/common.a
	$(call link,$(shell pkg-config --libs check))

# ASan enlarges threads' stacks, so the tests of stack use also run as released.
$(OUT)/bin/unit-stack: $(call objects,tests/unit/support) $(OUT)/obj/tests/unit/http/stack.o \
                       $(OUT)/obj/tests/unit/json/schema_bounds.o $(OUT)/obj/assets/unit.o \
                       $(OUT)/obj/common.a
	$(call link,$(shell pkg-config --libs check))

$(OUT)/bin/bench-floor: $(OUT)/obj/tests/bench/gateway/floor.o
	$(link)
# tests/fuzz/support takes the place of these.
FUZZ_WRAPPED := file_read file_read_value env_required env_text getenv setenv realpath stat \
                http_client_new socket clock_unix connection_limit_reading connection_lift_limit
$(OUT)/bin/fuzz-config: FUZZ_WRAPPED += json_parse_object schema_compile
$(OUT)/bin/fuzz-texts: FUZZ_WRAPPED += clients_find
$(OUT)/bin/fuzz-%: $(OUT)/obj/tests/fuzz/%.o $(call objects,tests/fuzz/support) \
                   $(OUT)/obj/assets/fuzz.o $(OUT)/obj/parts.a $(OUT)/obj/common.a
	$(call link,-fsanitize=fuzzer $(FUZZ_WRAPPED:%=-Xlinker --wrap=%))

$(OUT)/obj/common.a: $(call objects,common)
$(OUT)/obj/parts.a: $(filter-out %/main.o,$(call objects,services cli))
$(OUT)/obj/%.a:
	@rm -f $@
	@$(AR) qcs $@ $^

$(OUT)/obj/assets/%.o: $$($$*_ASSETS) scripts/embed Makefile | libraries
	@mkdir -p $(@D)
	@scripts/embed $($*_ASSETS) | $(CC) $(SOURCE_FLAGS) $(BUILD_FLAGS) -xc -c -o $@ -

$(OUT)/obj/%.o: %.c Makefile | libraries
	@mkdir -p $(@D)
	@echo "  CC    $<"
	@$(CC) $(SOURCE_FLAGS) $(BUILD_FLAGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

tidy: $(patsubst %.c,build/tidy/%.ok,$(call files,common services cli tests,*.c))

build/tidy/%.ok: %.c .clang-tidy $(call files,common services cli tests,*.h)
	@mkdir -p $(@D)
	@clang-tidy --quiet $< -- $(SOURCE_FLAGS) >$@.log 2>&1 || { cat $@.log; exit 1; }
	@touch $@

-include $(call files,$(OUT)/obj,*.d)
