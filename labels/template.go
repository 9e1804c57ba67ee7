package labels

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"textsql/dataset"
)

// A Template is a prompt in which {dialect}, {schema}, {demonstrations}, {question}, {evidence}
// and {earlier} are filled in. Whichever of the last two it lacks is part of {question}.
type Template string

const (
	openingTag = "<schema>\n"
	closingTag = "</schema>\n"

	joltBody = "\n{earlier}### Question:\n{question}{evidence}\n\n### Schema:\n" + openingTag + "{schema}" + closingTag
	// linkTemplate asks for the items that a question needs.
	linkTemplate Template = "List the columns that the question needs, one on each line." + joltBody

	// JOLTTemplate is the prompt of JOLT-SQL's training data.
	JOLTTemplate Template = "Write one {dialect} query that answers the question." + joltBody
	// DialectSQLTemplate is the prompt of Dialect-SQL's baseline, in its Figure 9.
	DialectSQLTemplate Template = "Write a {dialect} SQL query to answer the question.\n\nDatabase Schema:\n{schema}\n\n{demonstrations}Question: {question}\nSQL:"
)

// The last three are the comparison prompts in Figure 3 of the schema-less Flan-T5 paper, word for word, so that its table can be made again.
var templates = map[string]Template{
	"jolt":        JOLTTemplate,
	"dialect-sql": DialectSQLTemplate,
	"gpt":         "You are a helpful assistant that generates SQL queries.\nGiven the schema {schema}, generate an SQL query to answer the following question:\n\n{question}\n\nSQL:",
	"sqlcoder":    "### Task\nGenerate a SQL query to answer the following question and database schema:\n`{question}`\n`{schema}`",
	"llama": "Below is an context that describes a sql query, paired with an question that provides further information. " +
		"Write an answer that appropriately completes the request.\n### Context:\n{schema}\n### Question:\n{question}\n### Answer:",
}

// LoadTemplate returns the built-in template of that name, or else the one in that file.
func LoadTemplate(name string) (template Template, isFile bool, err error) {
	if template, builtIn := templates[name]; builtIn {
		return template, false, nil
	}
	content, err := os.ReadFile(name)
	if err == nil {
		content, _, err = transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), content)
	}
	if err != nil {
		return "", true, fmt.Errorf("the template is not jolt, dialect-sql, gpt, sqlcoder or llama, nor a readable file: %w", err)
	}
	text := strings.TrimSpace(strings.ReplaceAll(string(content), "\r\n", "\n"))
	if strings.Contains(text, "\uFFFD") {
		return "", true, fmt.Errorf("the template %s is not UTF-8: save the file as UTF-8", name)
	}
	if !Template(text).Has("question") {
		return "", true, fmt.Errorf("the template %s has no {question}", name)
	}
	// A misspelt name would silently leave the schema out.
	for _, opened := range strings.Split(fields{}.fill(text), "{")[1:] {
		if word, _, closed := strings.Cut(opened, "}"); closed && word != "" && strings.Trim(strings.ToLower(word), "abcdefghijklmnopqrstuvwxyz_") == "" {
			return "", true, fmt.Errorf("the template %s has {%s}: use {question}, {evidence}, {earlier}, {schema}, {dialect} or {demonstrations}", name, word)
		}
	}
	return Template(text), true, nil
}

// Has reports whether the template has the placeholder of that name.
func (t Template) Has(name string) bool { return strings.Contains(string(t), "{"+name+"}") }

// tagged reports whether the template is one of JOLT-SQL's, which have headings, and tags around the schema.
func (t Template) tagged() bool { return t == JOLTTemplate || t == linkTemplate }

// fields are the texts for a template's placeholders.
type fields struct{ dialect, schema, demonstrations, question, evidence, earlier string }

// fieldsOf divides an example among the placeholders that the template has.
func (t Template) fieldsOf(example dataset.Example) fields {
	f := fields{question: strings.TrimSpace(example.Question), evidence: strings.TrimSpace(example.Evidence), earlier: strings.Join(example.Earlier, "\n")}
	if t.tagged() {
		if f.evidence != "" {
			f.evidence = "\n\n### Evidence:\n" + f.evidence
		}
		if f.earlier != "" {
			f.earlier = "### Earlier questions:\n" + f.earlier + "\n\n"
		}
		return f
	}
	if t.Has("evidence") {
		example.Evidence = ""
	}
	if t.Has("earlier") {
		example.Earlier = nil
	}
	f.question = OneLine(example)
	return f
}

var lineEnds = strings.NewReplacer("\r\n", " ", "\n", " ", "\r", " ")

// OneLine gives a question with its evidence and its dialogue's earlier questions on one line, which in code is a comment.
func OneLine(example dataset.Example) string {
	text := example.Question
	if len(example.Earlier) > 0 {
		text = "(Earlier questions: " + strings.Join(example.Earlier, " | ") + ") " + text
	}
	if strings.TrimSpace(example.Evidence) != "" {
		text += " Hint: " + example.Evidence
	}
	return lineEnds.Replace(strings.TrimSpace(text))
}

// fill makes one pass, so that braces in a question or a cell stay text.
func (f fields) fill(template string) string {
	var text strings.Builder
	for {
		before, rest, opened := strings.Cut(template, "{")
		text.WriteString(before)
		if !opened {
			return text.String()
		}
		name, after, closed := strings.Cut(rest, "}")
		if value, known := f.named(name); known && closed {
			text.WriteString(value)
			template = after
		} else {
			text.WriteString("{")
			template = rest
		}
	}
}

func (f fields) named(name string) (value string, known bool) {
	value, known = map[string]string{
		"dialect": f.dialect, "schema": f.schema, "demonstrations": f.demonstrations, "question": f.question, "evidence": f.evidence, "earlier": f.earlier,
	}[name]
	return value, known
}
