BIN := .venv/bin
READY := .venv/ready
PROCESSES := 2
# Idle BLAS and OpenMP threads spin, so with a pool each the processes would take each other's cores.
ONE_THREAD := OPENBLAS_NUM_THREADS=1 OMP_NUM_THREADS=1
PYTEST := -m pytest -q -n $(PROCESSES) --dist worksteal
QIIME_TESTS = $(sort $(wildcard tests/interfaces/galaxy/test_*.py) \
	$(shell grep -rlE --include='test_*.py' '^ *(import|from) (qiime2|tests.interfaces.qiime)' tests))

.PHONY: demo test test-rachis test-install test-galaxy lint lint-galaxy generated clean

demo: $(READY)
	$(BIN)/python scripts/demo.py

test: $(READY)
	$(ONE_THREAD) $(BIN)/python $(PYTEST)

# The plugin on the current framework, which has none of the other plugins.
test-rachis: .rachis/installed
	.rachis/bin/qiime dev refresh-cache
	$(ONE_THREAD) .rachis/bin/python $(PYTEST) $(QIIME_TESTS) -m 'not downstream'

test-install: $(READY)
	scripts/test-install.sh

test-galaxy: $(READY) .galaxy/installed
	scripts/test-galaxy.sh

lint-galaxy: .planemo/installed
	.planemo/bin/planemo lint --fail_level warn --report_level warn galaxy

# The Galaxy tools, the type stub and the action reference follow from q2_batchcorrect/spec.
generated: $(READY)
	$(BIN)/python -m scripts.generate

lint: $(READY)
	$(BIN)/python -m ruff check .
	$(BIN)/python -m ruff format --check .
	$(BIN)/python -m mypy

clean:
	rm -rf .venv .rachis .galaxy .planemo demo-output

.venv/installed: pyproject.toml scripts/setup-env.sh
	scripts/setup-env.sh .venv
	touch $@

# The QIIME 2 command line caches each plugin's options.
$(READY): .venv/installed $(wildcard q2_batchcorrect/spec/*.py)
	$(BIN)/qiime dev refresh-cache
	touch $@

.rachis/installed: pyproject.toml scripts/setup-env.sh
	scripts/setup-env.sh .rachis rachis
	touch $@

.galaxy/installed: | .venv/installed
	$(BIN)/python -m venv .galaxy/venv
	.galaxy/venv/bin/pip install --quiet uv
	.galaxy/venv/bin/uv pip install --quiet --compile-bytecode -p .galaxy/venv galaxy==26.1.1
	touch $@

.planemo/installed: | .venv/installed
	$(BIN)/python -m venv .planemo
	.planemo/bin/pip install --quiet uv
	.planemo/bin/uv pip install --quiet -p .planemo planemo
	touch $@
