package prompted

import (
	"cmp"
	"fmt"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// A Template is a prompt in which {dialect}, {schema}, {demonstrations} and
// {question} are filled in. The question is followed by its evidence.
type Template string

// figureNine is the prompt of Dialect-SQL's baseline.
const figureNine Template = "Write a {dialect} SQL query to answer the question.\n\nDatabase Schema:\n{schema}\n\n{demonstrations}Question: {question}\nSQL:"

// DefaultTemplate names figureNine.
const DefaultTemplate = "dialect-sql"

// The last three are the comparison prompts in Figure 3 of the schema-less Flan-T5 paper, word for word, so that its table can be made again.
var templates = map[string]Template{
	DefaultTemplate: figureNine,
	"gpt":           "You are a helpful assistant that generates SQL queries.\nGiven the schema {schema}, generate an SQL query to answer the following question:\n\n{question}\n\nSQL:",
	"sqlcoder":      "### Task\nGenerate a SQL query to answer the following question and database schema:\n`{question}`\n`{schema}`",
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
		return "", true, fmt.Errorf("the template is not dialect-sql, gpt, sqlcoder or llama, nor a readable file: %w", err)
	}
	text := strings.TrimSpace(strings.ReplaceAll(string(content), "\r\n", "\n"))
	if !strings.Contains(text, "{question}") {
		return "", true, fmt.Errorf("the template %s has no {question}", name)
	}
	// A misspelt name would silently leave the schema out.
	for _, opened := range strings.Split(Template(text).fill("", "", "", ""), "{")[1:] {
		if word, _, closed := strings.Cut(opened, "}"); closed && word != "" && strings.Trim(strings.ToLower(word), "abcdefghijklmnopqrstuvwxyz_") == "" {
			return "", true, fmt.Errorf("the template %s has {%s}: use {question}, {schema}, {dialect} or {demonstrations}", name, word)
		}
	}
	return Template(text), true, nil
}

func (t Template) showsDemonstrations() bool {
	return strings.Contains(string(cmp.Or(t, figureNine)), "{demonstrations}")
}

// fill makes one pass, so that braces in a question or a cell stay text.
func (t Template) fill(dialect, schema, demonstrations, question string) string {
	return strings.NewReplacer("{dialect}", dialect, "{schema}", schema, "{demonstrations}", demonstrations, "{question}", question).Replace(string(t))
}
