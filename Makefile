# Short ways to run CMake. They need GCC 16 and CMake 4.4, and on Debian they install the missing packages first.
#
#   make         the programs, in build/bin
#   make demo    trains on drawn street scenes, and names a picture of the result
#   make test    builds and runs the tests

BUILD ?= build
JOBS ?= $(shell nproc)
CMAKE_OPTIONS ?=

# Debian's own g++ is for nvcc, which may refuse GCC 16.
PACKAGES := g++ catch2 libcli11-dev libdnnl-dev libeigen3-dev libexif-dev libhwy-dev libisal-dev \
            libjpeg-dev libmatio-dev libopenmpi-dev libpng-dev libprotozero-dev openmpi-bin nlohmann-json3-dev \
            libpugixml-dev libstb-dev libyaml-cpp-dev \
            curl ca-certificates $(MORE_PACKAGES)
APT := $(if $(filter 0,$(shell id -u)),,sudo) env DEBIAN_FRONTEND=noninteractive apt-get
DEMO := $(BUILD)/demo
BIN := $(BUILD)/bin

.PHONY: programs demo test configure packages clean
MAKEFLAGS += --no-print-directory

programs: configure
	cmake --build $(BUILD) --parallel $(JOBS) --target programs

demo: programs
	$(BIN)/pmc_data demo $(DEMO)/data
	$(BIN)/pmc_train --data $(DEMO)/data --out $(DEMO)/run --cache $(DEMO)/cache --preset demo
	$(BIN)/pmc_sample --model $(DEMO)/run --data $(DEMO)/data --cache $(DEMO)/cache --out $(DEMO)/samples \
	    --people 8 --interpolate 7

test: configure
	cmake --build $(BUILD) --parallel $(JOBS)
	ctest --test-dir $(BUILD) --parallel $(JOBS) --output-on-failure

configure: packages
	cmake -S . -B $(BUILD) $(CMAKE_OPTIONS)

# On a system without dpkg, CMake names what is missing.
packages:
	@command -v dpkg-query >/dev/null || exit 0; \
	missing=$$(for name in $(PACKAGES); do \
	    dpkg-query -W -f '$${db:Status-Status}\n' $$name 2>/dev/null | grep -qx installed || echo $$name; done); \
	if [ -n "$$missing" ]; then \
	    echo Installing $$missing; $(APT) update -qq && $(APT) install -y -qq --no-install-recommends $$missing; fi

clean:
	rm -rf $(BUILD)
