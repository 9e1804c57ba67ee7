package engine

import (
	"fmt"
	"strings"
	"testing"

	"github.com/microsoft/go-mssqldb/msdsn"
	goora "github.com/sijms/go-ora/v2"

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

func asReader(t *testing.T, location string) address {
	t.Helper()
	address, err := parseAddress(location)
	if err != nil {
		t.Fatal(err)
	}
	address.reader = &login{Name: "reader", Password: "saved"}
	return address
}

func TestSQLServersDriverReadsOurURLs(t *testing.T) {
	for location, want := range map[string]string{
		"sqlserver://sa:p@localhost/shop":                          "instance= encrypted=false checked=false",
		"mssql+pyodbc://sa:p@db:1444/shop?driver=ODBC":             "instance= encrypted=true checked=false",
		"sqlserver://db?Database=shop&User+Id=sa&Password=p":       "instance= encrypted=true checked=false",
		"sqlserver://sa:p@db/EXPRESS?database=shop":                "instance=EXPRESS encrypted=true checked=false",
		"sqlserver://sa:p@db/shop?Encrypt=true":                    "instance= encrypted=true checked=true",
		"sqlserver://sa:p@db/shop?TrustServerCertificate=false":    "instance= encrypted=true checked=true",
		"sqlserver://sa:p@db/shop?encrypt=disable&app+name=mine+1": "instance= encrypted=false checked=true",
	} {
		config, err := msdsn.Parse(sqlServerURL(asReader(t, location)))
		got := fmt.Sprintf("instance=%s encrypted=%t checked=%t", config.Instance, config.Encryption == msdsn.EncryptionRequired, !config.TrustServerCertificate)
		if err != nil || got != want || config.Database != "shop" || config.User != "reader" || config.Password != "saved" {
			t.Errorf("%s: got %s, %s as %s, %v", location, got, config.Database, config.User, err)
		}
	}
}

func TestOraclesDriverReadsOurURLs(t *testing.T) {
	url, _ := oracleURL(asReader(t, "oracle://admin:p@db/FREE?DBA+PRIVILEGE=SYSDBA"))
	config, err := goora.ParseConfig(url)
	if err != nil || config.UserID != "reader" || config.DBAPrivilege != 0 || config.Location != "UTC" || config.Servers[0].Port != 1521 {
		t.Errorf("got %+v, %v", config, err)
	}
	if _, err := oracleURL(asReader(t, "oracle://admin:p@db")); err == nil || !strings.Contains(err.Error(), "no service") {
		t.Errorf("without a service: %v", err)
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
