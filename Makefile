VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo development)
LDFLAGS := -X textsql/internal/version.Version=$(VERSION)

.PHONY: build test lint

build:
	go build -ldflags '$(LDFLAGS)' -o bin/textsql ./cmd/textsql

test:
	go test ./...

lint:
	go vet ./...
	golangci-lint run
