package labels

import (
	"cmp"

	"textsql/internal/options"
)

// A SchemaFormat is a way of writing a schema into a prompt.
type SchemaFormat string

// The schema formats.
const (
	JOLT    SchemaFormat = "jolt"
	DDL     SchemaFormat = "ddl"
	OmniSQL SchemaFormat = "omnisql"
	MSchema SchemaFormat = "m-schema"
	Compact SchemaFormat = "compact"
)

// Set reads a format's name.
func (f *SchemaFormat) Set(name string) error {
	*f = SchemaFormat(name)
	if _, known := styles[*f]; !known && name != "" {
		return options.Mistakef("unknown schema format %q: use jolt, ddl, omnisql, m-schema or compact", name)
	}
	return nil
}

// A ValueChoice says which of a database's cells a prompt shows.
type ValueChoice string

// The choices of values.
const (
	NoValues    ValueChoice = "none"
	FirstValues ValueChoice = "first"
	// QuestionValues are the cells that the question speaks of, and then the first.
	QuestionValues ValueChoice = "question"
)

// Set reads a choice's name.
func (v *ValueChoice) Set(name string) error {
	*v = ValueChoice(name)
	if name != "" && *v != NoValues && *v != FirstValues && *v != QuestionValues {
		return options.Mistakef("unknown values %q: use none, first or question", name)
	}
	return nil
}

// A Layout holds the prompt options of every job that writes prompts. An empty field means the job's default.
type Layout struct {
	TemplateName string       `option:"template,input" help:"the prompt: jolt, dialect-sql, gpt, sqlcoder, llama, or a <file>"`
	SchemaFormat SchemaFormat `option:"schema-format" help:"the schema's <format>: jolt, ddl, omnisql, m-schema or compact (default: jolt in the template jolt, else ddl)"`
	Values       ValueChoice  `option:"values" help:"the <cells> to show: none, each column's first (the default), or also those of the question"`
	NoValues     bool         `option:"no-values" help:"the same as --values none"`
	System       string       `option:"system" help:"the <text> of a system message"`
	// Template, if set, is used in place of the one that TemplateName names.
	Template Template
}

// Check reports options that cannot work. It reads no file.
func (l Layout) Check() error {
	if err := cmp.Or(l.SchemaFormat.Set(string(l.SchemaFormat)), l.Values.Set(string(l.Values))); err != nil {
		return err
	}
	if l.NoValues && cmp.Or(l.Values, NoValues) != NoValues {
		return options.Mistakef("--no-values contradicts --values %s", l.Values)
	}
	return nil
}

// Resolve reads the template, and returns a layout with Template, SchemaFormat
// and Values set. What l leaves open is taken from defaults, and else from JOLT-SQL.
func (l Layout) Resolve(defaults Layout) (_ Layout, err error) {
	if err := l.Check(); err != nil {
		return l, err
	}
	if l.Template == "" && l.TemplateName != "" {
		if l.Template, _, err = LoadTemplate(l.TemplateName); err != nil {
			return l, err
		}
	}
	l.Template = cmp.Or(l.Template, defaults.Template, JOLTTemplate)
	usual := DDL
	if l.Template == JOLTTemplate {
		usual = JOLT
	}
	l.SchemaFormat = cmp.Or(l.SchemaFormat, defaults.SchemaFormat, usual)
	if l.NoValues {
		l.Values = NoValues
	}
	l.Values = cmp.Or(l.Values, defaults.Values, FirstValues)
	l.System = cmp.Or(l.System, defaults.System)
	return l, nil
}

// Inputs lists the template's file, if it has one.
func (l Layout) Inputs() []string {
	if _, builtIn := templates[l.TemplateName]; builtIn || l.TemplateName == "" {
		return nil
	}
	return []string{l.TemplateName}
}
