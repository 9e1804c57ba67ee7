# The Go build, the linters, the Python oracles and the benchmark data.
in_background go build ./...

# The system's SQLite reads databases that have FTS5 tables.
in_background apt_install libsqlite3-0

in_background conda_install lint golangci-lint=2.12.2

install_oracles() {
	python3 -m venv "$tools/python"
	"$tools/python/bin/pip" install --quiet --disable-pip-version-check --no-compile --requirement requirements.txt
}
in_background install_oracles
export TEXTSQL_PYTHON=$tools/python/bin/python
export PATH=$PATH:$tools/lint/bin:$tools/python/bin

TEXTSQL_DATA=${TEXTSQL_DATA:-$(../shared/data/unpack)}
export TEXTSQL_DATA
