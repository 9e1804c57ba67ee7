package predict

import (
	"crypto/sha256"
	"fmt"
	"io"
	"reflect"
	"slices"

	"textsql/dataset"
)

// digest covers all that a method is shown.
func digest(requests []Request) string {
	hash := sha256.New()
	seen := map[*dataset.Schema]bool{}
	for _, request := range requests {
		writeValue(hash, reflect.ValueOf(request.Example))
		fmt.Fprintf(hash, " %s\n", request.Dialect)
		if !seen[request.Schema] {
			seen[request.Schema] = true
			writeValue(hash, reflect.ValueOf(request.Schema))
			fmt.Fprintln(hash)
		}
	}
	return fmt.Sprintf("%x", hash.Sum(nil))
}

// firstFields are those that stored journals cover even when they are empty.
var firstFields = map[string][]string{
	"Example":    {"Index", "ID", "DatabaseID", "Question", "Evidence", "SQL", "Alternatives", "Difficulty", "Turn"},
	"Schema":     {"ID", "Tables"},
	"Table":      {"Name", "View", "Columns", "PrimaryKey", "ForeignKeys"},
	"Column":     {"Name", "Type", "NotNull", "Description", "Examples"},
	"ForeignKey": {"Columns", "Parent", "ParentColumns"},
}

// writeValue writes Go syntax, as %#v does, but leaves out any later field that is
// empty. So a type can grow, and an interrupted run still resumes.
func writeValue(writer io.Writer, value reflect.Value) {
	separator := ""
	switch kind := value.Kind(); {
	case kind == reflect.Pointer && !value.IsNil():
		fmt.Fprint(writer, "&")
		writeValue(writer, value.Elem())
	case kind == reflect.Slice && !value.IsNil() && value.Type().Elem().Kind() == reflect.Struct:
		fmt.Fprintf(writer, "%s{", value.Type())
		for i := range value.Len() {
			fmt.Fprint(writer, separator)
			writeValue(writer, value.Index(i))
			separator = ", "
		}
		fmt.Fprint(writer, "}")
	case kind == reflect.Struct:
		fmt.Fprintf(writer, "%s{", value.Type())
		for i := range value.NumField() {
			name := value.Type().Field(i).Name
			if !value.Field(i).IsZero() || slices.Contains(firstFields[value.Type().Name()], name) {
				fmt.Fprintf(writer, "%s%s:", separator, name)
				writeValue(writer, value.Field(i))
				separator = ", "
			}
		}
		fmt.Fprint(writer, "}")
	default:
		fmt.Fprintf(writer, "%#v", value)
	}
}
