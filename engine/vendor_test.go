package engine

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os/exec"
	"slices"
	"testing"

	"textsql/internal/testenv"
)

// Where sqlglot does not know a statement, it keeps the text as a Command.
const readWithSqlglot = `
import json, sys, sqlglot
for dialect, statements in json.load(sys.stdin).items():
    for statement in statements:
        assert not isinstance(sqlglot.parse_one(statement, read=dialect), sqlglot.exp.Command), statement
`

// No server checks these two vendors' SQL unless one is given, so another parser does.
func TestSqlglotReadsTheSQLOfSQLServerAndOracle(t *testing.T) {
	python := testenv.Python(t)
	source := build(t, `CREATE TABLE t(id INTEGER PRIMARY KEY, "a b" REAL NOT NULL, s TEXT REFERENCES u(s), long TEXT, d DATE, m DATETIME, b BLOB);
		WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n+1 FROM r LIMIT 1000) INSERT INTO t(id, "a b") SELECT n, 0.5 FROM r;
		UPDATE t SET long = hex(zeroblob(3000)) WHERE id = 1`)
	schema, err := source.Schema(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	plan, err := PlanTable(t.Context(), source, &schema.Tables[0])
	if err != nil {
		t.Fatal(err)
	}
	statements := map[string][]string{"tsql": {sqlServerPrivileges}, "oracle": {oraclePrivileges}}
	for name, vendor := range map[string]*vendor{"tsql": &sqlServer, "oracle": &oracle} {
		catalog := catalogs[vendor.dialect]
		table := newTableCopy(vendor, &schema.Tables[0], plan, false)
		statements[name] = append(statements[name], vendor.version, catalog.searchPath, catalog.listSchemas, fmt.Sprintf(catalog.firstCells, "a", "t", 3),
			createTable(vendor, "s", table.stored), createTable(vendor, "s", manifestPlan(vendor.dialect)))
		// sqlglot lacks Oracle's CREATE INDEX schema.name, so only the primary key is taken.
		statements[name] = append(statements[name], table.finishing("s")[0])
		for _, query := range []string{catalog.listTables, catalog.listColumns, catalog.listKeys, vendor.findLogin} {
			statements[name] = append(statements[name], vendor.about(query, "it's"))
		}
	}
	input, _ := json.Marshal(statements)
	command := exec.CommandContext(t.Context(), python, "-c", readWithSqlglot)
	command.Stdin = bytes.NewReader(input)
	if output, err := command.CombinedOutput(); err != nil {
		t.Errorf("%v: %s", err, output)
	}
}

func TestGrantsBeyondReading(t *testing.T) {
	for grant, want := range map[string][]string{
		"GRANT USAGE ON *.* TO `u`@`%`":                                nil,
		"GRANT SELECT (`a`, `on`), SHOW VIEW ON `d`.`t` TO `u`@`%`":    nil,
		"GRANT `role`@`%` TO `u`@`%`":                                  nil,
		"REVOKE INSERT ON `mysql`.* FROM `u`@`%`":                      nil,
		"GRANT SELECT, UPDATE (`a`), LOCK TABLES ON `d`.* TO `u`@`%`":  {"UPDATE", "LOCK TABLES"},
		"GRANT CONNECTION_ADMIN,SYSTEM_USER ON *.* TO `u`@`localhost`": {"CONNECTION_ADMIN", "SYSTEM_USER"},
	} {
		if got := grantsBeyondReading(grant); !slices.Equal(got, want) {
			t.Errorf("%s: got %q", grant, got)
		}
	}
}
