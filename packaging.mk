# Libraries that load on other machines, and the tests of what `mvn install` gives a user.

.PHONY: aarch64 cpu-only install packaging-test platform-test test-spark-3.5 test-full

CONDA := micromamba create --quiet --yes --channel conda-forge --prefix
GLIBC := 2.28
SPARKS := $(patsubst %,.tools/pyspark-%/pyspark/version.py,3.5.10 4.0.5 4.3.0)
AARCH64 := aarch64-unknown-linux-gnu
AARCH64_TOOLS := $(CURDIR)/.tools/aarch64

# `make jars NVRTC=` builds for the CPU only, without fetching NVIDIA's compiler.
ifeq ($(NVRTC),)
export EMBERWOOD_NVRTC :=
endif

# Without micromamba, the library needs a glibc as new as this machine's.
ifeq ($(shell command -v micromamba > /dev/null && uname -sm),Linux x86_64)
export EMBERWOOD_SYSROOT ?= $(CURDIR)/.tools/glibc/x86_64-conda-linux-gnu/sysroot
native: .tools/glibc/installed
endif

.tools/glibc/installed:
	$(CONDA) $(CURDIR)/$(@D) sysroot_linux-64=$(GLIBC)
	touch $@

.tools/aarch64/installed:
	$(CONDA) $(CURDIR)/$(@D) gcc_impl_linux-aarch64=14.3.0 sysroot_linux-aarch64=$(GLIBC)
	touch $@

.tools/java-8/installed:
	$(CONDA) $(CURDIR)/$(@D) openjdk=8.0.472
	touch $@

.tools/aarch64-java/installed:
	rm -rf $(@D)
	mmdebstrap --quiet --variant=extract --architectures=arm64 --include=openjdk-17-jre-headless bookworm $(@D)
	touch $@

.tools/pyspark-%/pyspark/version.py:
	python3 $(PIP_INSTALL) --upgrade --target .tools/pyspark-$* pyspark==$*

aarch64: tools .tools/aarch64/installed
	rustup target add $(AARCH64)
	CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=$(AARCH64_TOOLS)/bin/aarch64-conda-linux-gnu-gcc \
	EMBERWOOD_SYSROOT=$(AARCH64_TOOLS)/aarch64-conda-linux-gnu/sysroot \
		cargo build --release --target $(AARCH64) -p emberwood-jni

# Maven puts the library in the jars when it sees this variable.
dist jvm-dist install platform-test: export EMBERWOOD_AARCH64 := $(CURDIR)/target/$(AARCH64)/release
jvm-dist: aarch64

install: native aarch64
	$(MVN) --quiet install $(NO_TESTS) --also-make --projects $(SPARK_MODULES)

packaging-test: native $(SPARKS) .tools/java-8/installed
	cd tests/packaging && python3 -m unittest test_jars test_spark_lines

# Unoptimised, to save time.
cpu-only:
	EMBERWOOD_NVRTC= CARGO_PROFILE_RELEASE_OPT_LEVEL=0 CARGO_PROFILE_RELEASE_LTO=off \
		cargo build --release --target-dir target/cpu-only -p emberwood-jni

platform-test: native aarch64 cpu-only .tools/aarch64-java/installed
	cd tests/packaging && python3 -m unittest test_jars test_platforms

# The suites, unlike the jar, use what is newer than Java 8.
test-spark-3.5: native sim
	$(MVN) verify $(NO_DOCS) -Dmaven.test.skip=false -DskipTests=false -Dscala.release=17 \
		--also-make --projects jvm-bindings/spark-3.5

test: packaging-test

test-full: test platform-test test-spark-3.5
