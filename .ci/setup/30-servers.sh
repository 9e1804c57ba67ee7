# PostgreSQL, PgBouncer and MySQL, apart from any that the user runs. MySQL keeps its
# default of case-sensitive table names, which is the harder case.
export TEXTSQL_SERVERS=/var/tmp/textsql-ci-servers-$UID
export TEXTSQL_POSTGRES_PORT=54330 TEXTSQL_PGBOUNCER_PORT=16430 TEXTSQL_MYSQL_PORT=33070 TEXTSQL_MYSQL_OPTIONS=--lower-case-table-names=0
apt_install pgbouncer
eval "$(scripts/servers exports)"

start_servers() { flock --close "$tools/conda.lock" scripts/servers start >/dev/null; }
in_background start_servers
at_exit 'scripts/servers stop && rm -rf "$TEXTSQL_SERVERS/data"'
