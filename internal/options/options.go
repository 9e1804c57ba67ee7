// Package options reads the one declaration of a job's options: the tags of its
// struct. Flags, the keys of experiment files, provenance, resuming and the
// merging of shards all derive from them.
//
//	type Options struct {
//		Pool    string `option:"pool,input" help:"the <file> of demonstrations"`
//		Workers int    `option:"workers,operational" help:"run <N> queries at once"`
//		Limits  engine.Limits // a struct without a tag adds its own options
//	}
//
// An option changes the job's result unless it is marked operational. The marks are:
//
//	operational  changes how the job works, but not what it makes
//	input        may name a file or folder, whose contents then count
//	positive     must be above 0 where it is given
//	signed       may be negative, which no other number may
//	late         came with a default that changed the result, so a run from before it fits either value
//
// The tags "short" and "alias" give a flag a letter and a second name. A field is a
// string, a number, a bool, a duration, a *float64, a []string, or has a Set method.
package options

import (
	"fmt"
	"iter"
	"reflect"
	"slices"
	"strings"

	"github.com/spf13/pflag"
)

// A Mark says how an option bears on its job.
type Mark string

// The marks that the package's comment explains.
const (
	Operational Mark = "operational"
	Input       Mark = "input"
	positive    Mark = "positive"
	signed      Mark = "signed"
	late        Mark = "late"
)

// Repeatable marks every option whose field is a list.
const Repeatable Mark = "repeatable"

// marksAnnotation is where a flag keeps the marks of its option.
const marksAnnotation = "marks"

// An option is one tagged field of a struct.
type option struct {
	name  string
	marks []string
	tag   reflect.StructTag
	field reflect.Value
}

func (o option) has(mark Mark) bool { return slices.Contains(o.marks, string(mark)) }

// declared yields the options of structs, which are given by pointer.
func declared(structs ...any) iter.Seq[option] {
	var found []option
	var collect func(value reflect.Value)
	collect = func(value reflect.Value) {
		for description, field := range value.Fields() {
			words := strings.Split(description.Tag.Get("option"), ",")
			switch {
			case words[0] == "-" || !description.IsExported():
			case words[0] != "":
				if field.Kind() == reflect.Slice {
					words = append(words, string(Repeatable))
				}
				found = append(found, option{words[0], words[1:], description.Tag, field})
			case field.Kind() == reflect.Struct:
				collect(field)
			}
		}
	}
	for _, pointer := range structs {
		collect(reflect.ValueOf(pointer).Elem())
	}
	return slices.Values(found)
}

// Flags returns a flag for each option, which writes into its field. What the
// fields hold now are the defaults.
func Flags(structs ...any) *pflag.FlagSet {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	for option := range declared(structs...) {
		flag := option.addTo(flags)
		flag.Annotations = map[string][]string{marksAnnotation: option.marks}
		if alias := option.tag.Get("alias"); alias != "" {
			second := *flag
			second.Name = alias
			second.Usage = "the same as --" + flag.Name
			flags.AddFlag(&second)
		}
	}
	return flags
}

// Only returns the named ones of a struct's flags.
func Only(declaration any, names ...string) *pflag.FlagSet {
	all := Flags(declaration)
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	for _, name := range names {
		flags.AddFlag(all.Lookup(name))
	}
	return flags
}

// Has reports whether a flag's option has a mark.
func Has(flag *pflag.Flag, mark Mark) bool {
	return slices.Contains(flag.Annotations[marksAnnotation], string(mark))
}

// Overlay lays the flags that were given over other structs, such as a preset.
func Overlay(given *pflag.FlagSet, structs ...any) (err error) {
	Flags(structs...).VisitAll(func(flag *pflag.Flag) {
		source := given.Lookup(flag.Name)
		if err != nil || source == nil || !source.Changed {
			return
		}
		if list, isList := source.Value.(pflag.SliceValue); isList {
			err = flag.Value.(pflag.SliceValue).Replace(list.GetSlice())
		} else {
			err = flag.Value.Set(source.Value.String())
		}
	})
	return err
}

// Values returns the options that change the result, as text, without the empty ones.
func Values(structs ...any) map[string]string {
	values := map[string]string{}
	for option := range declared(structs...) {
		if text := option.text(); text != "" && !option.has(Operational) {
			values[option.name] = text
		}
	}
	return values
}

// Difference names the first option of the structs that changes the result and
// differs between two sets of stored values, or returns "". An option that one
// set lacks, as those from before it existed do, counts as its zero value.
func Difference(one, other map[string]string, structs ...any) string {
	for option := range declared(structs...) {
		first, second := one[option.name], other[option.name]
		if option.has(late) && (first == "" || second == "") {
			continue
		}
		if first != second && !option.has(Operational) && (!option.isZero(first) || !option.isZero(second)) {
			return fmt.Sprintf("--%s is %q against %q", option.name, first, second)
		}
	}
	return ""
}

// Check refuses a negative number in any option that is not marked signed.
func Check(structs ...any) error {
	for option := range declared(structs...) {
		value := reflect.Indirect(option.field)
		negative := value.CanInt() && value.Int() < 0 || value.CanFloat() && !(value.Float() >= 0)
		if negative && !option.has(signed) {
			return Mistakef("--%s must not be negative", option.name)
		}
	}
	return nil
}

// A Mistake is an error in what a job was asked to do, as against a failure while doing it.
type Mistake struct{ Err error }

func (m Mistake) Error() string { return m.Err.Error() }
func (m Mistake) Unwrap() error { return m.Err }

// Mistakef formats a Mistake.
func Mistakef(format string, arguments ...any) error {
	return Mistake{fmt.Errorf(format, arguments...)}
}
