package prompted

import (
	"cmp"

	"textsql/internal/options"
	"textsql/labels"
)

// A Template is a prompt with placeholders.
type Template = labels.Template

// DefaultTemplate names the prompts of Dialect-SQL: its Figure 9 for SQL, and its Figure 3 for code.
const DefaultTemplate = "dialect-sql"

const codeTemplate Template = "Complete the following code in Python:\n\n" + fence + "python\n{schema}\n\n{demonstrations}" +
	"# Question: {question}\n# Your code here\n" + fence + "\n\n" +
	"Reply with one fenced Python block that holds only your code. It must assign the SQLAlchemy query for the last question to `stmt`."

// LoadTemplate returns the built-in template of that name, or else the one in that file.
func LoadTemplate(name string) (template Template, isFile bool, err error) {
	return labels.LoadTemplate(name)
}

// ResolvedLayout reads the template, and fills in the style's defaults. For code
// SchemaFormat stays empty unless it was given, as the classes are the schema.
func (o PromptOptions) ResolvedLayout() (labels.Layout, error) {
	if o.Style != DialectStyle {
		return o.Resolve(labels.Layout{Template: labels.DialectSQLTemplate})
	}
	if o.TemplateName == DefaultTemplate {
		o.TemplateName = ""
	}
	if o.TemplateName != "" && o.Inputs() == nil {
		return o.Layout, options.Mistakef("the template %s asks for SQL, and here the model writes code: give %s or a file", o.TemplateName, DefaultTemplate)
	}
	layout, err := o.Resolve(labels.Layout{Template: codeTemplate})
	layout.SchemaFormat = o.SchemaFormat
	return layout, err
}

// Retrieves reports whether the prompts hold demonstrations.
func (o PromptOptions) Retrieves() bool {
	return o.K > 0 && cmp.Or(o.Template, labels.DialectSQLTemplate).Has("demonstrations")
}
