package predict

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync"

	"textsql/dataset"
	"textsql/demopool"
	"textsql/ingest"
	"textsql/internal/llm"
	"textsql/orm"
	"textsql/retriever"
	"textsql/transpile"
)

const (
	fence = "```"
	// The most characters of a failed answer, and of its fault, that are sent back.
	echoLength, faultLength = 4000, 600
)

// codeTemplate follows Figure 3 of Dialect-SQL.
const codeTemplate Template = "Complete the following code in Python:\n\n" + fence + "python\n{schema}\n\n{demonstrations}" +
	"# Question: {question}\n# Your code here\n" + fence + "\n\n" +
	"Reply with one fenced Python block that holds only your code. It must assign the SQLAlchemy query for the last question to `stmt`."

// A view is one schema as the model is shown it.
type view struct {
	build   sync.Mutex
	text    string
	dialect dataset.Dialect
	classes *orm.Model // for DialectStyle
}

func (p *Prompted) view(ctx context.Context, request Request) (_ *view, err error) {
	stored, _ := p.views.LoadOrStore(request.Schema, &view{dialect: p.options.writtenDialect(request)})
	v := stored.(*view)
	v.build.Lock()
	defer v.build.Unlock()
	switch {
	case v.text != "":
	case p.options.Style == DialectStyle:
		v.classes = orm.NewModel(request.Schema)
		v.text = v.classes.Classes(orm.ClassOptions{Examples: 1, Descriptions: true})
	default:
		v.text, err = definitions(ctx, request, v.dialect)
	}
	return v, err
}

// Query returns what demonstrations are retrieved by. As in the released code, that leaves out the evidence.
func (r Request) Query() retriever.Query {
	return retriever.Query{Question: r.Question, Schema: r.Schema}
}

// A prompt is the first message about a question.
type prompt struct {
	text, question string
	language       string
	view           *view
	shown          []retriever.Match
}

// Prompt returns the first message that the model would be sent.
func (p *Prompted) Prompt(ctx context.Context, request Request) (string, error) {
	prompt, err := p.prompt(ctx, request)
	return prompt.text, err
}

func (p *Prompted) prompt(ctx context.Context, request Request) (built prompt, err error) {
	built = prompt{question: withHint(request.Question, request.Evidence), language: "sql"}
	if built.view, err = p.view(ctx, request); err != nil {
		return built, err
	}
	if p.demonstrations != nil && p.options.Retrieves() {
		if built.shown, err = p.demonstrations.Search(ctx, request.Query(), p.options.K); err != nil {
			return built, err
		}
	}
	var examples strings.Builder
	template, found := cmp.Or(p.options.Template, figureNine), built.shown
	if p.options.Style == DialectStyle {
		template, built.language = codeTemplate, "python"
		for i, match := range found {
			if i == 0 {
				examples.WriteString("# Here are some examples for reference, which may be on other databases:\n")
			}
			fmt.Fprintf(&examples, "# Question: %s\n%s\n\n", withHint(match.Question, match.Evidence), match.Code)
		}
	} else {
		dialect := built.view.dialect
		if p.options.SQLiteDemonstrations {
			dialect = dataset.SQLite
		}
		built.shown = nil
		for _, match := range found {
			// One that the dialect cannot express is left out.
			if sql, err := demonstrationSQL(ctx, match.Entry, dialect); err == nil {
				fmt.Fprintf(&examples, "Question: %s\nSQL: %s\n\n", withHint(match.Question, match.Evidence), sql)
				built.shown = append(built.shown, match)
			}
		}
	}
	built.text = template.fill(built.view.dialect.Title(), built.view.text, examples.String(), built.question)
	return built, ctx.Err()
}

// withHint gives a question and its evidence on one line, which in code is a comment.
func withHint(question, evidence string) string {
	if strings.TrimSpace(evidence) != "" {
		question += " Hint: " + evidence
	}
	return strings.NewReplacer("\r\n", " ", "\n", " ", "\r", " ").Replace(strings.TrimSpace(question))
}

// demonstrationSQL is the gold where that is in the dialect, and else, as in the paper, compiled from the code.
func demonstrationSQL(ctx context.Context, entry *demopool.Entry, dialect dataset.Dialect) (string, error) {
	if entry.Dialect == dialect {
		return entry.SQL, nil
	}
	compiled, err := orm.NewModel(entry.Schema).Compile(entry.Code)
	if err != nil {
		return "", err
	}
	transpiler := transpile.Native(entry.Schema)
	if entry.Dialect == dataset.SQLite {
		transpiler = transpile.New(entry.Schema, nil)
	}
	return transpiler.Query(ctx, compiled.Query, dialect)
}

// retry stays one message that begins like the first, which suits every chat template and a server's prefix cache.
func (p prompt) retry(failed candidate) string {
	text := p.text + "\n\nYour last answer failed.\n"
	if failed.written != "" {
		text += fmt.Sprintf("%s%s\n%.*s\n%s\n", fence, p.language, echoLength, failed.written, fence)
	}
	return text + "Error: " + failed.fault + "\n\nWrite a corrected answer, in one fenced block.\nQuestion: " + p.question
}

func (p prompt) details() map[string]any {
	details := map[string]any{}
	if len(p.shown) == 0 {
		return details
	}
	hard, names := 0, make([]string, len(p.shown))
	for i, match := range p.shown {
		if names[i] = fmt.Sprintf("%s#%d", match.Origin, match.Index); match.Hard {
			hard++
		}
	}
	details["demonstrations"], details["hard_share"] = names, float64(hard)/float64(len(p.shown))
	return details
}

// writtenIn returns the code or SQL of a reply, or "". Of a reply that was cut
// off only closed blocks count, since the start of a query is often a valid, wrong query.
func writtenIn(reply llm.Reply, style Style) string {
	// A model may go on in the pattern of the demonstrations, with questions of its own.
	if first, _, goesOn := strings.Cut(reply.Text, "\nQuestion:"); goesOn && style != DialectStyle && !strings.Contains(reply.Text, fence) {
		if sql := ingest.ExtractSQL(first); sql != "" {
			return sql
		}
	}
	parts := strings.Split(reply.Text, fence)
	if reply.Cut {
		closed := (len(parts) - 1) / 2
		if closed == 0 {
			return ""
		}
		parts = append(parts[:2*closed], "")
	}
	if style != DialectStyle {
		return ingest.ExtractSQL(strings.Join(parts, fence))
	}
	// Blocks are at the odd places. The last with a query wins, and else text outside any.
	for _, parity := range []int{1, 0} {
		for i := len(parts) - 1; i >= 0; i-- {
			if i%2 == parity && strings.Contains(parts[i], "select(") {
				return codeIn(parts[i], parity == 1)
			}
		}
	}
	if len(parts) > 1 {
		return codeIn(parts[len(parts)/2*2-1], true) // The compiler will say what is wrong with it.
	}
	return ""
}

// codeIn drops a block's language or, outside a block, the sentences before the code.
func codeIn(text string, fenced bool) string {
	for {
		line, rest, more := strings.Cut(text, "\n")
		if !more || strings.ContainsAny(line, "=(") || fenced && len(strings.Fields(line)) > 1 {
			return orm.Dedent(text)
		}
		if text = rest; fenced {
			return orm.Dedent(text)
		}
	}
}
