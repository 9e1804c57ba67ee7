package orm_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"textsql/dataset"
	"textsql/engine"
	"textsql/engine/enginetest"
	"textsql/internal/testenv"
	"textsql/orm"
	"textsql/sqlparse"
	"textsql/transpile"
)

var (
	generated = flag.Int("generated", 1000, "the number of snippets to generate for each server")
	seed      = flag.Uint64("seed", 1, "the seed of the generated snippets")
)

// An ownServer is a database that no migration made.
type ownServer struct {
	engine.Database
	url   string
	model *orm.Model
}

func openOwn(t *testing.T, own enginetest.OwnDatabase) ownServer {
	database := must(engine.Open(t.Context(), own.Reader))
	t.Cleanup(func() { database.Close() })
	return ownServer{database, own.Reader, orm.NewModel(must(database.Schema(t.Context())))}
}

// openNative makes a database with a column of every native type.
func openNative(t *testing.T, dialect dataset.Dialect) ownServer {
	script := string(must(os.ReadFile("testdata/native_" + string(dialect) + ".sql")))
	return openOwn(t, enginetest.Own(t, dialect, strings.Split(strings.TrimSuffix(script, ";\n"), ";\n")...))
}

func onEachServer(t *testing.T, test func(*testing.T, ownServer)) {
	for _, dialect := range []dataset.Dialect{dataset.Postgres, dataset.MySQL} {
		t.Run(string(dialect), func(t *testing.T) { test(t, openNative(t, dialect)) })
	}
}

func (s ownServer) compile(t *testing.T, code string) (string, error) {
	compiled, err := s.model.Compile(code)
	if err != nil {
		return "", err
	}
	return compiled.SQL(t.Context(), nil, s.Dialect())
}

// A trial holds SQLAlchemy's rows for Code against those of each query. A strict one allows no rounding.
type trial struct {
	Code    string   `json:"code"`
	Queries []string `json:"queries"`
	Ordered bool     `json:"ordered"`
	Strict  bool     `json:"strict"`
}

type outcome struct{ Refused, Failed, Differs string }

func (s ownServer) try(t *testing.T, trials []trial) (outcomes []outcome) {
	t.Helper()
	module := s.model.Classes(orm.ClassOptions{})
	command := exec.CommandContext(t.Context(), testenv.Python(t), "-B", "testdata/server_oracle.py")
	command.Stdin = bytes.NewReader(must(json.Marshal(map[string]any{"url": s.url, "module": module, "trials": trials})))
	command.Stderr = os.Stderr
	if err := json.Unmarshal(must(command.Output()), &outcomes); err != nil || len(outcomes) != len(trials) {
		t.Fatalf("%d outcomes for %d trials: %v", len(outcomes), len(trials), err)
	}
	return outcomes
}

// A grammar holds the choices for each kind of expression.
type grammar map[string][]string

var (
	grammarLine = regexp.MustCompile(`(?m)^([a-z]+) ?([a-z]*): (.*)$`)
	grammarHole = regexp.MustCompile(`<[a-z]+>`)
)

func readGrammar(dialect dataset.Dialect) grammar {
	rules := grammar{}
	for _, line := range grammarLine.FindAllStringSubmatch(string(must(os.ReadFile("testdata/grammar.txt"))), -1) {
		if line[2] == "" || line[2] == string(dialect) {
			rules["<"+line[1]+">"] = append(rules["<"+line[1]+">"], strings.Split(line[3], " | ")...)
		}
	}
	return rules
}

// generate prefers, the deeper it is, the choices with fewer holes.
func (g grammar) generate(random *rand.Rand, kind string, depth int) string {
	choice := g[kind][random.IntN(len(g[kind]))]
	for range max(0, depth-1) * 2 {
		if other := g[kind][random.IntN(len(g[kind]))]; strings.Count(other, "<") < strings.Count(choice, "<") {
			choice = other
		}
	}
	return grammarHole.ReplaceAllStringFunc(choice, func(hole string) string { return g.generate(random, hole, depth+1) })
}

func TestGeneratedCodeHasSQLAlchemysRows(t *testing.T) {
	onEachServer(t, func(t *testing.T, server ownServer) {
		imports := "import uuid\n"
		if server.Dialect() == dataset.Postgres {
			imports += "from sqlalchemy.dialects.postgresql import aggregate_order_by, array\n"
		}
		rules, random := readGrammar(server.Dialect()), rand.New(rand.NewPCG(*seed, 0))
		trials, faults := make([]trial, *generated), make([]error, *generated)
		for i := range trials {
			trials[i] = trial{Code: imports + "stmt = " + rules.generate(random, "<query>", 0), Ordered: true, Strict: true}
			trials[i].Queries = make([]string, 1)
			trials[i].Queries[0], faults[i] = server.compile(t, trials[i].Code)
		}
		compared := 0
		for i, outcome := range server.try(t, trials) {
			switch code := strings.TrimPrefix(trials[i].Code, imports); {
			case outcome.Refused != "":
			case faults[i] != nil:
				t.Errorf("%s\n%v", code, faults[i])
			case outcome.Failed+outcome.Differs != "":
				t.Errorf("%s\n%s\n%s", code, trials[i].Queries, outcome.Failed+outcome.Differs)
			default:
				compared++
			}
		}
		t.Logf("%d of %d snippets run in SQLAlchemy, and have the same rows", compared, len(trials))
		if compared*4 < len(trials)*3 {
			t.Error("too few were compared")
		}
	})
}

func TestCodeOnOwnServers(t *testing.T) {
	onEachServer(t, func(t *testing.T, server ownServer) {
		var trials []trial
		for _, c := range readCases("code_" + string(server.Dialect()) + ".txt") {
			sql, err := server.compile(t, c.input)
			if want, refused := strings.CutPrefix(c.want, "unsupported"); refused {
				if err == nil || !strings.Contains(err.Error(), "unsupported on "+server.Dialect().Title()+want) {
					t.Errorf("%s\n got %s, %v\nwant %s", c.input, sql, err, c.want)
				}
				continue
			}
			if err == nil && c.want != "" {
				err = sameRows(t, server, sql, c.want)
			}
			if err != nil {
				t.Errorf("%s\n%v", c.input, err)
				continue
			}
			trials = append(trials, trial{Code: c.input, Queries: []string{sql}, Strict: true})
		}
		for i, got := range server.try(t, trials) {
			if got != (outcome{}) {
				t.Errorf("%s\n%s\n%+v", trials[i].Code, trials[i].Queries, got)
			}
		}
	})
}

func TestMomentsCompareWithTheBareColumn(t *testing.T) {
	onEachServer(t, func(t *testing.T, server ownServer) {
		sql := must(server.compile(t, "stmt = select(orders.id).where(orders.placed >= datetime(2025, 1, 1))"))
		if !regexp.MustCompile(`WHERE orders.placed >= (CAST\()?'2025-01-01 00:00:00'( AS TIMESTAMP WITH TIME ZONE\))?$`).MatchString(sql) {
			t.Errorf("no index can serve %s", sql)
		}
		_, err := must(server.model.Compile("stmt = select(orders.id)")).SQL(t.Context(), nil, dataset.SQLite)
		if !errors.Is(err, transpile.ErrUnsupported) {
			t.Errorf("for another engine: %v", err)
		}
	})
}

func TestClassesOfOwnServers(t *testing.T) {
	onEachServer(t, func(t *testing.T, server ownServer) {
		classes := server.model.Classes(orm.ClassOptions{})
		for _, want := range map[dataset.Dialect][]string{
			dataset.Postgres: {
				"class orders(Base):  # One row for each order",
				"class crm_customers(Base):\n    __tablename__ = 'customers'\n    __table_args__ = ({'schema': 'crm'},)",
				"class customers(Base):\n    __tablename__ = 'customers'\n    id:",
				"INTEGER, ForeignKey('crm.customers.id'))",
				"ENUM('new', 'paid', 'Shipped', 'lost', name='status')", "ENUM('sad', 'glad', name='Mood', schema='crm')",
				"Mapped[Optional[Decimal]] = mapped_column('total', NUMERIC(12, 2))  # In euros, with tax",
				"TIMESTAMP(timezone=True)", "Mapped[Optional[datetime.timedelta]] = mapped_column('took', INTERVAL)", "ARRAY(TEXT)", "JSONB)", "UUID)",
			},
			dataset.MySQL: {
				"ENUM('new', 'paid', 'Shipped', 'lost')", "SET('red', 'blue', 'sale')", "DECIMAL(12, 2))  # In euros, with tax",
				"Mapped[Optional[bool]] = mapped_column('gift', TINYINT(1))", "INTEGER(unsigned=True)",
			},
		}[server.Dialect()] {
			if !strings.Contains(classes, want) {
				t.Errorf("%s is not in\n%s", want, classes)
			}
		}
	})
}

var unitOfTime = regexp.MustCompile(`text\(['"](INTERVAL \S+ )?[A-Z_]+['"]\)`)

// convertOn says for each gold why its code does not give its rows, compiled or through SQLAlchemy. It is empty for one that does.
func convertOn(t *testing.T, server ownServer, golds []string) (misses []string) {
	var trials []trial
	misses = make([]string, len(golds))
	for i, gold := range golds {
		var sql string
		code, err := server.model.FromSQL(gold, server.Dialect())
		if err == nil {
			sql, err = server.compile(t, code)
		}
		if err == nil && rawSQL.MatchString(unitOfTime.ReplaceAllString(code, "")) {
			err = errors.New("the code holds raw SQL")
		}
		if err != nil {
			misses[i] = fmt.Sprint(gold, "\n", code, "\n", err)
		}
		ordered := err == nil && must(sqlparse.Parse(gold, server.Dialect())).OrderBy != nil
		trials = append(trials, trial{Code: code, Queries: []string{gold, sql}, Ordered: ordered})
	}
	for i, got := range server.try(t, trials) {
		if misses[i] == "" && got != (outcome{}) {
			misses[i] = fmt.Sprintf("%s\n%s\n%.600v", golds[i], trials[i].Code, got)
		}
	}
	return misses
}

// goldsIn reads a query from each line, after the first paragraph.
func goldsIn(name string) []string {
	_, golds, _ := strings.Cut(string(must(os.ReadFile("testdata/"+name))), "\n\n")
	return strings.Split(strings.TrimSpace(golds), "\n")
}

func TestFromSQLOnOwnServers(t *testing.T) {
	onEachServer(t, func(t *testing.T, server ownServer) {
		for _, miss := range convertOn(t, server, goldsIn("golds_"+string(server.Dialect())+".txt")) {
			if miss != "" {
				t.Error(miss)
			}
		}
	})
}

// SQLAlchemy's SQL fails on the server. A second copy of the outer table would run, and give another number.
func TestACorrelatedCommonTableGivesNoOtherAnswer(t *testing.T) {
	server := openNative(t, dataset.Postgres)
	sql := must(server.compile(t, `own = select(orders.total).where(orders.customer_id == customers.id).correlate(customers).cte('own')
stmt = select(customers.name, select(func.max(own.c.total)).scalar_subquery())`))
	if result, err := server.Query(t.Context(), sql, engine.Limits{}); err == nil {
		t.Errorf("%s gives %v", sql, result.Rows)
	}
}
