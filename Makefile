VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo development)
PREFIX ?= $(HOME)/.local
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
	cp -R bin/textsql README.md docs experiments 'dist/$(ARCHIVE)'
	tar -czf 'dist/$(ARCHIVE).tar.gz' -C dist '$(ARCHIVE)'
	rm -r 'dist/$(ARCHIVE)'

servers:
	@scripts/servers start

bench-gpu: build
	scripts/bench-gpu
