package enginetest

import (
	"crypto/rand"
	"fmt"
	"net/url"
	"os"
	"strings"
	"testing"

	"textsql/dataset"
	"textsql/internal/testenv"
)

// An OwnDatabase is one that its owner filled, as a team's is, and that no migration made.
type OwnDatabase struct {
	Name string
	// Owner and Reader are its URLs with the administrator's login, and with one that can only read it.
	Owner, Reader string
	// Login is the reader's name.
	Login string
}

// Own makes a database on PostgreSQL or MySQL, runs the statements in it, and lets a new login read it.
// On MySQL the login may also read every database whose name starts with this one's; the statements
// can write that name as {database}. All of it is dropped when the test ends.
func Own(t testing.TB, dialect dataset.Dialect, statements ...string) OwnDatabase {
	t.Helper()
	administrator := URL(t, dialect)
	UsePrivateConfig(t)
	own := OwnDatabase{Name: "test" + strings.ToLower(rand.Text()[:12])}
	own.Login = own.Name + "reader"
	password := rand.Text()
	address := parse(t, administrator)
	address.Path = "/" + own.Name
	own.Owner = address.String()
	address.User = url.UserPassword(own.Login, password)
	own.Reader = address.String()

	Run(t, administrator, "CREATE DATABASE "+own.Name)
	var script []string
	if dialect == dataset.Postgres {
		t.Cleanup(func() {
			Run(t, administrator, "DROP DATABASE "+own.Name+" WITH (FORCE)", "DROP ROLE IF EXISTS "+own.Login)
		})
		script = []string{
			fmt.Sprintf("CREATE ROLE %s LOGIN PASSWORD '%s'", own.Login, password),
			"ALTER DEFAULT PRIVILEGES GRANT USAGE ON SCHEMAS TO " + own.Login,
			"ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO " + own.Login,
		}
	} else {
		t.Cleanup(func() { dropMySQLDatabases(t, administrator, own) })
		script = []string{
			"USE " + own.Name,
			fmt.Sprintf("CREATE USER %s IDENTIFIED BY '%s' PASSWORD REQUIRE CURRENT", own.Login, password),
			fmt.Sprintf("GRANT SELECT ON `%s%%`.* TO %s", own.Name, own.Login),
		}
	}
	for _, statement := range statements {
		script = append(script, own.Fill(statement))
	}
	Run(t, own.Owner, script...)
	return own
}

// Fill writes the names of the database and its reader in the places of {database} and {reader}.
func (o OwnDatabase) Fill(text string) string {
	return strings.NewReplacer("{database}", o.Name, "{reader}", o.Login).Replace(text)
}

func dropMySQLDatabases(t testing.TB, administrator string, own OwnDatabase) {
	pool := Open(t, administrator)
	defer pool.Close()
	var drops string
	err := pool.QueryRow("SELECT GROUP_CONCAT('DROP DATABASE `', schema_name, '`' SEPARATOR ';') FROM information_schema.schemata WHERE schema_name LIKE ?",
		own.Name+"%").Scan(&drops)
	if err != nil {
		t.Fatal(err)
	}
	Run(t, administrator, strings.Split("SET foreign_key_checks = 0;DROP USER IF EXISTS "+own.Login+";"+drops, ";")...)
}

// DefogDatabases are the db_ids of defog's sql-eval.
var DefogDatabases = []string{
	"academic", "advising", "atis", "broker", "car_dealership", "derm_treatment", "ewallet", "geography", "restaurants", "scholar", "yelp",
}

// Defog loads one of the DefogDatabases into PostgreSQL.
func Defog(t testing.TB, id string) OwnDatabase {
	t.Helper()
	dump, err := os.ReadFile(testenv.Data(t, "extra", "defog-sql-eval", "defog_data", id, id+".sql"))
	if err != nil {
		t.Fatal(err)
	}
	return Own(t, dataset.Postgres, string(dump))
}
