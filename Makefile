# `make run` and `make test` need only Swift 6.2 or later on Debian or Ubuntu.

BUILD_PACKAGES := pkg-config libsqlite3-dev libcurl4-openssl-dev libyaml-dev zlib1g-dev libxml2-dev \
	libssl-dev libarchive-dev libgumbo-dev libpq-dev libcctz-dev libmicrohttpd-dev \
	ca-certificates sqlite3 tzdata
TEST_PACKAGES := $(BUILD_PACKAGES) openssl gzip zip xz-utils bzip2 zstd libarchive-tools \
	procps util-linux mount time python3 rclone git git-lfs make curl openssh-client systemd zsh fish

BENCH_PACKAGES := python3 python3-venv time curl rclone util-linux iproute2

BINARY := .build/release/freshet
RUFF := .build/ruff/bin/ruff
PREFIX ?= /usr/local
SHARE = $(DESTDIR)$(PREFIX)/share
ZSH_FOLDER = $(if $(filter /usr,$(PREFIX)),vendor-completions,site-functions)
SUDO := $(if $(filter 0,$(shell id -u)),,sudo)
POSTGRES_VERSION = $(shell ls /usr/lib/postgresql | sort -n | tail -n 1)
SWIFT_CODE := Package.swift Sources Tests Migrations

# $(call need,PACKAGES) installs those that are missing.
define need
	@if command -v dpkg-query >/dev/null; then \
	  missing=$$(for package in $(1); do \
	    dpkg-query -W -f='$${Status}' $$package 2>/dev/null | grep -q 'ok installed' || echo $$package; done); \
	  if [ -n "$$missing" ]; then \
	    echo "Installing" $$missing; \
	    $(SUDO) apt-get update -qq; \
	    $(SUDO) env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $$missing >/dev/null; \
	  fi; \
	else echo "This is not Debian: make sure that you have the equivalents of $(1)"; fi
endef

# $(call need_server,PACKAGE,SERVICE,PROGRAM). Debian starts and enables a server when it installs one. The tests
# start their own, so that is undone. One that was there before is left alone.
define need_server
	$(if $(wildcard $(3)),,$(call need,$(1)))
	-@$(if $(wildcard $(3)),,$(SUDO) service $(2) stop >/dev/null; $(SUDO) systemctl --quiet disable $(2))
	-@$(if $(wildcard $(3)),,$(SUDO) systemctl --quiet disable --now $(2).socket 2>/dev/null || true)
endef

.PHONY: servers build run test test-real-servers test-parquet test-orchestrators stress fuzz test-races bench bench-rhythm lint format docs install uninstall deb clean

build:
	$(call need,$(BUILD_PACKAGES))
	swift build -c release --static-swift-stdlib --product freshet

run: build
	@sh docs/examples/demo/run.sh $(BINARY)

servers:
	$(call need_server,postgresql,postgresql,/usr/lib/postgresql/*/bin/initdb)
	$(call need_server,pgbouncer,pgbouncer,/usr/sbin/pgbouncer)
	$(call need_server,openssh-server,ssh,/usr/sbin/sshd)
	$(call need_server,nginx,nginx,/usr/sbin/nginx)
	$(call need_server,rsync,rsync,/usr/bin/rsync)

test: servers
	$(call need,$(TEST_PACKAGES))
	swift test --disable-xctest $(TEST_FLAGS)

# Needs PyPI, which is why it is no part of `make test`.
test-real-servers: build servers
	$(call need,python3 python3-venv util-linux postgresql-$(POSTGRES_VERSION)-wal2json)
	$(call need_server,prometheus,prometheus,/usr/bin/prometheus)
	python3 Tests/Benchmarks/real_prometheus.py $(BINARY)
	python3 Tests/Benchmarks/real_servers.py $(BINARY)
	python3 Tests/Benchmarks/real_taps.py $(BINARY)
	python3 Tests/Benchmarks/real_logins.py $(BINARY)

# So does this, for DuckDB's command.
test-parquet: build
	$(call need,python3 python3-venv)
	python3 Tests/Benchmarks/parquet.py $(BINARY)

# The proof in docs/scaling.md. It needs micromamba, for conda-forge's Nomad and Kubernetes.
test-orchestrators: build
	$(call need_server,postgresql,postgresql,/usr/lib/postgresql/*/bin/initdb)
	$(call need,python3 iproute2 util-linux openssl)
	python3 Tests/Benchmarks/real_orchestrators.py $(BINARY)

# The proof in docs/reliability.md. TRIALS picks some, such as `make stress TRIALS=kills`, and leaves out the sanitizers.
stress: build servers
	$(call need,$(TEST_PACKAGES))
	python3 Tests/Stress/stress.py $(BINARY) $(TRIALS)
	$(if $(TRIALS),,$(MAKE) fuzz test-races)

FUZZ_SECONDS ?= 300
fuzz:
	$(call need,$(BUILD_PACKAGES))
	sh Tests/Stress/fuzz.sh $(FUZZ_SECONDS) $(TARGETS)

test-races: servers
	$(call need,$(TEST_PACKAGES))
	sh Tests/Stress/races.sh $(TEST_FLAGS)

# BENCH names the parts to run, such as `make bench BENCH=tables`. By default all run.
bench: build
	$(call need_server,postgresql,postgresql,/usr/lib/postgresql/*/bin/initdb)
	$(call need_server,nginx,nginx,/usr/sbin/nginx)
	$(call need,$(BENCH_PACKAGES))
	python3 Tests/Benchmarks/bench.py $(BINARY) $(BENCH)

# TRACES is a folder of traces; docs/scheduling.md says how to make one.
bench-rhythm: build
	$(call need,python3)
	python3 Tests/Benchmarks/rhythm.py $(BINARY) $(TRACES)

# Debian has no ruff, so it comes from PyPI.
$(RUFF):
	$(call need,python3 python3-venv)
	python3 -m venv .build/ruff
	.build/ruff/bin/pip install --quiet --disable-pip-version-check ruff==0.17.8

lint: $(RUFF)
	$(call need,$(BUILD_PACKAGES))
	$(RUFF) check --no-cache Tests
	swift format lint --strict --recursive --parallel $(SWIFT_CODE)
	swift build --scratch-path .build/strict -Xswiftc -warnings-as-errors \
	  --explicit-target-dependency-import-check error

format:
	swift format --in-place --recursive --parallel $(SWIFT_CODE)

docs: build
	$(BINARY) describe markdown > docs/cli.md

# Under sudo it takes what is built, so that `make && sudo make install` leaves no files of root's here.
install: $(if $(and $(SUDO_USER),$(wildcard $(BINARY))),,build)
	install -D -s $(BINARY) "$(DESTDIR)$(PREFIX)/bin/freshet"
	$(BINARY) describe man | install -D -m 644 /dev/stdin "$(SHARE)/man/man1/freshet.1"
	$(BINARY) completions bash | install -D -m 644 /dev/stdin "$(SHARE)/bash-completion/completions/freshet"
	$(BINARY) completions zsh | install -D -m 644 /dev/stdin "$(SHARE)/zsh/$(ZSH_FOLDER)/_freshet"
	$(BINARY) completions fish | install -D -m 644 /dev/stdin "$(SHARE)/fish/vendor_completions.d/freshet.fish"
	install -D -m 644 -t "$(SHARE)/doc/freshet" docs/*.md
	install -D -m 644 -t "$(SHARE)/doc/freshet/examples/scaling" docs/examples/scaling/*

uninstall:
	rm -f "$(DESTDIR)$(PREFIX)/bin/freshet" "$(SHARE)/man/man1/freshet.1" \
	  "$(SHARE)/bash-completion/completions/freshet" "$(SHARE)/zsh/$(ZSH_FOLDER)/_freshet" \
	  "$(SHARE)/fish/vendor_completions.d/freshet.fish"
	rm -rf "$(SHARE)/doc/freshet"

deb: build
	$(call need,dpkg-dev)
	rm -rf .build/deb && mkdir -p .build/deb/debian .build/deb/root/DEBIAN && touch .build/deb/debian/control
	$(MAKE) install DESTDIR=.build/deb/root PREFIX=/usr
	gzip -9n .build/deb/root/usr/share/man/man1/freshet.1
	cd .build/deb && printf '%s\n' 'Package: freshet' "Version: $$(root/usr/bin/freshet --version | cut -d' ' -f2)" \
	  "Architecture: $$(dpkg --print-architecture)" 'Section: net' 'Priority: optional' \
	  'Maintainer: The freshet project <freshet@localhost>' \
	  "Depends: $$(dpkg-shlibdeps -O root/usr/bin/freshet | cut -d= -f2-), ca-certificates" \
	  'Suggests: sqlite3, rsync, rclone, git, openssh-client, tzdata' \
	  'Description: keeps tables, files and folders fresh from APIs, URLs and commands' > root/DEBIAN/control
	dpkg-deb --root-owner-group --build .build/deb/root .build

clean:
	rm -rf .build
