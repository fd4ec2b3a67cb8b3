.PHONY: exchange-test

PANDAS := .tools/pandas
PYTHON_SOURCES += tests/exchange

# Kept out of the peers' own environment, where they would load it and look worse in the memory benchmarks.
$(PANDAS)/installed: tests/exchange/requirements.txt | $(PEERS)/installed
	$(PEERS)/python $(PIP_INSTALL) --no-deps --upgrade --target $(PANDAS) --requirement $<
	touch $@

native-test exchange-test: $(PEERS)/installed $(PANDAS)/installed
native-test exchange-test: export EMBERWOOD_PEERS_PYTHON := $(CURDIR)/$(PEERS)/python
native-test exchange-test: export PYTHONPATH := $(CURDIR)/$(PANDAS)

exchange-test: tools
	cargo test -p emberwood-exchange-tests
