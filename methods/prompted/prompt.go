package prompted

import (
	"context"
	"fmt"
	"strings"

	"textsql/dataset"
	"textsql/demopool"
	"textsql/labels"
	"textsql/model/llm"
	"textsql/predict"
	"textsql/retriever"
	"textsql/transpile"
)

const (
	fence = "```"
	// The most characters of a failed answer, and of its fault, that are sent back.
	echoLength, faultLength = 4000, 600
)

// Queries returns what demonstrations are retrieved by. As in the released code, that leaves out the evidence.
func Queries(requests ...predict.Request) []retriever.Query {
	queries := make([]retriever.Query, len(requests))
	for i, request := range requests {
		queries[i] = retriever.Query{Question: request.Question, Schema: request.Schema}
	}
	return queries
}

// A prompt is the first message about a question.
type prompt struct {
	text, question string
	language       string
	view           *view
	shown          []retriever.Match
}

// Prompt returns the first message that the model would be sent.
func (m *Method) Prompt(ctx context.Context, request predict.Request) (string, error) {
	prompt, err := m.prompt(ctx, request)
	return prompt.text, err
}

// typicalReply is about the tokens of a fenced query from a model that does not reason.
const typicalReply = 100

// Estimate shows the first prompt, and says what the requests would take if every first attempt ran.
func (m *Method) Estimate(ctx context.Context, requests []predict.Request, prices llm.Budget) (string, error) {
	var report strings.Builder
	promptTokens := 0
	for i, request := range requests {
		prompt, err := m.Prompt(ctx, request)
		if err != nil {
			return "", err
		}
		if i == 0 && m.options.System != "" {
			fmt.Fprintf(&report, "The system message:\n\n%s\n\n", m.options.System)
		}
		if i == 0 {
			fmt.Fprintf(&report, "The first prompt:\n\n%s\n\n", prompt)
		}
		promptTokens += m.options.Samples * llm.EstimateTokens(m.options.System+prompt)
	}
	replies := m.options.Samples * len(requests)
	report.WriteString("Dry run: no model was asked. One attempt at each question takes\n")
	fmt.Fprintf(&report, "  requests           %d\n", replies)
	fmt.Fprintf(&report, "  prompt tokens      about %d\n", promptTokens)
	fmt.Fprintf(&report, "  completion tokens  about %d, more for a model that reasons\n", replies*typicalReply)
	if cost := prices.Price(promptTokens, replies*typicalReply); cost > 0 {
		fmt.Fprintf(&report, "  cost               about %.2f\n", cost)
	}
	return report.String(), nil
}

func (m *Method) prompt(ctx context.Context, request predict.Request) (built prompt, err error) {
	built = prompt{question: labels.OneLine(request.Example), language: "sql"}
	if built.view, err = m.view(ctx, request); err != nil {
		return built, err
	}
	if m.demonstrations != nil && m.options.Retrieves() {
		if built.shown, err = m.demonstrations.Search(ctx, Queries(request)[0], m.options.K); err != nil {
			return built, err
		}
	}
	var examples strings.Builder
	found := built.shown
	if m.options.Style == DialectStyle {
		built.language = "python"
		for i, match := range found {
			if i == 0 {
				examples.WriteString("# Here are some examples for reference, which may be on other databases:\n")
			}
			fmt.Fprintf(&examples, "# Question: %s\n%s\n\n", questionOf(match), match.Code)
		}
	} else {
		dialect := built.view.dialect
		if m.options.SQLiteDemonstrations {
			dialect = dataset.SQLite
		}
		built.shown = nil
		for _, match := range found {
			// One that the dialect cannot express is left out.
			if sql, err := m.demonstrationSQL(ctx, match.Entry, dialect); err == nil {
				fmt.Fprintf(&examples, "Question: %s\nSQL: %s\n\n", questionOf(match), sql)
				built.shown = append(built.shown, match)
			}
		}
	}
	block, err := m.block(ctx, built.view, request)
	if err != nil {
		return built, err
	}
	built.text = built.view.Ask(block, request.Example, examples.String()).Text
	return built, ctx.Err()
}

func questionOf(match retriever.Match) string {
	return labels.OneLine(dataset.Example{Question: match.Question, Evidence: match.Evidence})
}

// demonstrationSQL is the gold where that is in the dialect, and else, as in the paper, compiled from the code.
func (m *Method) demonstrationSQL(ctx context.Context, entry *demopool.Entry, dialect dataset.Dialect) (string, error) {
	if entry.Dialect == dialect {
		return entry.SQL, nil
	}
	compiled, err := m.classesOf(entry.Schema).Compile(entry.Code)
	if err != nil {
		return "", err
	}
	transpiler := transpile.Native(entry.Schema)
	if entry.Dialect == dataset.SQLite {
		transpiler = transpile.New(entry.Schema, nil)
	}
	return compiled.SQL(ctx, transpiler, dialect)
}

// retry stays one message that begins like the first, which suits every chat template and a server's prefix cache.
func (p prompt) retry(failed attempt) string {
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
		names[i] = fmt.Sprintf("%s#%d", match.Origin, match.Index)
		if match.Hard {
			hard++
		}
	}
	details["demonstrations"] = names
	details["hard_share"] = float64(hard) / float64(len(p.shown))
	return details
}
