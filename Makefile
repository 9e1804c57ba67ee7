VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo development)
PREFIX ?= $(HOME)/.local
SCORER_PYTHON ?= python3
LDFLAGS := -X textsql/internal/version.Version=$(VERSION)
ARCHIVE = textsql-$(VERSION)-$(shell go env GOOS)-$(shell go env GOARCH)

.PHONY: build demo test lint install dist servers bench bench-gpu

build:
	go build -ldflags '$(LDFLAGS)' -o bin/textsql ./cmd/textsql

demo: build
	bin/textsql demo

test:
	go test ./...

lint:
	go vet ./...
	golangci-lint run
	ruff check .
	mypy $$(git ls-files '*.py')

install: build
	mkdir -p '$(DESTDIR)$(PREFIX)/bin'
	install -m 755 bin/textsql '$(DESTDIR)$(PREFIX)/bin/textsql'

dist: build
	rm -rf 'dist/$(ARCHIVE)'
	mkdir -p 'dist/$(ARCHIVE)'
	cp -R bin/textsql README.md CHANGELOG.md docs experiments 'dist/$(ARCHIVE)'
	tar -czf 'dist/$(ARCHIVE).tar.gz' -C dist '$(ARCHIVE)'
	rm -r 'dist/$(ARCHIVE)'
	TEXTSQL_VERSION='$(VERSION)' python3 -m pip wheel --quiet --no-deps --wheel-dir dist .

servers:
	@scripts/servers start

bench-gpu: build
	scripts/bench-gpu

# docs/benchmarks.md says what these need. A peer that is not named is left out.
bench: build
	"$$TEXTSQL_PYTHON" bench/parse.py $(if $(COMPILED_SQLGLOT),--compiled '$(COMPILED_SQLGLOT)')
	"$$TEXTSQL_PYTHON" bench/labels.py
	"$$TEXTSQL_PYTHON" bench/labels.py --stream 1000000
	$(if $(SPIDER_SCORER),"$$TEXTSQL_PYTHON" bench/eval_spider.py --official '$(SPIDER_SCORER)' --python '$(SCORER_PYTHON)')
	$(if $(SPIDER_SCORER),"$$TEXTSQL_PYTHON" bench/eval_candidates.py --official '$(SPIDER_SCORER)' --python '$(SCORER_PYTHON)')
	$(if $(BIRD_SCORER),"$$TEXTSQL_PYTHON" bench/eval_bird.py --official '$(BIRD_SCORER)' --python '$(SCORER_PYTHON)')
	"$$TEXTSQL_PYTHON" bench/reward.py speed endurance
	"$$TEXTSQL_PYTHON" bench/prepare.py
	"$$TEXTSQL_PYTHON" bench/prepare.py --stream 1000000
	"$$TEXTSQL_PYTHON" bench/values.py
	"$$TEXTSQL_PYTHON" bench/catalogue.py
	"$$TEXTSQL_PYTHON" bench/synthesize.py
	"$$TEXTSQL_PYTHON" bench/orm.py
	"$$TEXTSQL_PYTHON" bench/migrate.py
	"$$TEXTSQL_PYTHON" bench/llm.py
	"$$TEXTSQL_PYTHON" bench/scale.py
	"$$TEXTSQL_PYTHON" bench/large.py
	"$$TEXTSQL_PYTHON" bench/retrieval.py
	"$$TEXTSQL_PYTHON" bench/generate.py
	"$$TEXTSQL_PYTHON" bench/jolt.py train predict
	"$$TEXTSQL_TORCH_PYTHON" bench/schemaless.py
