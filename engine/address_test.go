package engine

import (
	"fmt"
	"strings"
	"testing"

	"textsql/dataset"
)

func TestDialectOf(t *testing.T) {
	for location, want := range map[string]dataset.Dialect{
		"shop.sqlite":                     dataset.SQLite,
		"postgresql+psycopg://me@db/shop": dataset.Postgres,
		"mysql+pymysql://me:a;b@db/a%3Bb": dataset.MySQL,
	} {
		if got, err := DialectOf(location); err != nil || got != want {
			t.Errorf("%s: got %q, %v", location, got, err)
		}
	}
}

func TestJDBCPropertiesAreRefusedUnseen(t *testing.T) {
	for _, location := range []string{
		"sqlserver://db;user=me;password=s3cret", "sqlserver://db:1433/shop;password=s3cret", "sqlserver://db;password=s3cret@1",
	} {
		_, err := parseAddress(location)
		if shown := fmt.Sprint(err, Redact(location)); err == nil || strings.Contains(shown, "s3cret") {
			t.Errorf("%s gave %s", location, shown)
		}
	}
}

func TestMySQLTakesItsLoginFromParameters(t *testing.T) {
	address, err := parseAddress("mysql://db?user=me&password=s3cret&database=shop")
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []*login{{Name: "me", Password: "s3cret"}, {Name: "reader", Password: "saved"}} {
		if want.Name == "reader" {
			address.reader = want
		}
		config, err := mysqlConfig(address)
		if err != nil || config.User != want.Name || config.Passwd != want.Password || len(config.Params) > 0 {
			t.Errorf("got %+v, %v", config, err)
		}
	}
}
